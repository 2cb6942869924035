from base64 import b64encode, encodebytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.workspaces.logs import HEAD_BYTES
from runs.workspaces.masking import Masker, mask, mask_text
from tests.runs.workspaces.support import command

KEY = "-----BEGIN-----\nMIIEvQIBADAN\n}\n-----END-----\n"


@pytest.mark.parametrize(
    ("value", "text", "masked"),
    [
        ("a.b+c/d", "a.b+c/d axb+c/d a.b%2Bc%2Fd", "*** axb+c/d ***"),
        ('say "hi"', '{"key": "say \\"hi\\""}', '{"key": "***"}'),
        ("token", b64encode(b"token").decode(), "***"),
        ("a b/c", "a%20b/c a+b%2Fc", "*** ***"),
        (KEY, KEY.replace("\n", "\r\n  "), "***\r\n  ***\r\n  }\r\n  ***\r\n  "),
        ("", "text", "text"),
    ],
)
def test_a_value_is_masked_in_the_forms_that_programs_print(value, text, masked):
    assert mask_text(text, [value]) == masked


@pytest.mark.parametrize("size", [16, 17, 18, 130])
def test_a_value_is_masked_within_longer_base64(size):
    value = "".join(map(str, range(100)))[:size]
    logins = [b64encode(f"{user}:{value}\n".encode()) for user in ("a", "ab", "abc")]
    for encoded in (*logins, encodebytes(f"{value}\n".encode())):
        assert len(mask(encoded, [value]).replace(b"***", b"").strip(b"=\n")) <= 9


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    st.lists(st.text("ab\n", min_size=1, max_size=5), max_size=3),
    st.lists(st.text("ab\n", max_size=6).map(str.encode)),
)
def test_where_chunks_end_makes_no_difference(values, chunks):
    masker = Masker(values)
    streamed = b"".join(map(masker.feed, chunks)) + masker.finish()
    assert streamed == mask(b"".join(chunks), values)


def test_a_secret_is_masked_wherever_a_command_puts_it(worker):
    def run(script, files=None, **job):
        leaking = command("sh", "-c", script)._replace(secrets=("KEY",))
        return worker.run(leaking, files, secrets={"KEY": "hunter2"}, **job)

    script = r"""printf 'hun\033[1mter2 ' >&2; cd "$ARTIFACTIZE_OUTPUT_DIR"; echo $KEY > $KEY.txt
        printf hun; sleep 0.02; printf 'ter2 hun'"""
    ending = run(script, keeps_stdout=True, output_bytes=100)
    assert "ter2" not in ending.log
    assert (ending.stdout, ending.outputs.files) == (b"*** hun", {"***.txt": b"***\n"})

    across_the_cut = f"yes | head -c {HEAD_BYTES - 4}; echo $KEY; yes | head -c 500000"
    assert "y\n***\n\n[" in run(across_the_cut).log

    files = {"hunter2": ""}
    assert run("rm $KEY", files, covered=[("", worker.store.add(files))]).message.endswith(": ***.")
