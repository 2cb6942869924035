import html
import io
import re
import tomllib
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from runs.iterations.models import Iteration
from runs.models import ModelTerms
from tests.runs.views.pages import client_of
from tests.support.live import play_live, start_live
from tests.support.models import calls, http_error, says

NEW = "/projects/handbook/iterations/new"
CAPITALS = "\ufeffLand;Question;Capital\r\n" + "".join(
    f"Land {n};What is capital {n}?;City {n}\r\n" for n in range(12)
)
CHOICES = {
    "name_1": "Short",
    "prompt_1": "Be short.\r\n{input}",
    "prompt_3": "About {land}: {input}",
    "other_models": "fake/b, fake/a",
    "repeats": "1",
}


def upload(name, content):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())


def snapshot_in(response):
    return re.search(r'name="snapshot" value="(\w+)"', response.text)[1]


def begin(client, content=CAPITALS, name="capitals.csv"):
    return client.post(NEW, {"upload": upload(name, content)}, follow=True)


def press(client, page, button, **fields):
    data = {"snapshot": snapshot_in(page), "do": button, **CHOICES, **fields}
    return client.post(NEW, data, follow=True)


def uses(page):
    selects = re.findall(r'<select name="use_(\w+)".*?"(\w*)" selected', page.text, re.S)
    return dict(selects)


def errors(page):
    found = re.findall(r'<li><a href="#id_(\w+)">[^<]*</a>: (.*?)</li>', page.text, re.S)
    return {field: html.unescape(message) for field, message in found}


@pytest.fixture
def member(team, provider):
    return client_of(team.member)


def test_a_trial_is_reused_by_the_full_run_and_by_the_manifest(team, member, provider, engine):
    def respond(request):
        if request.tool_names:
            return calls(request.tool_names[0], {"reason": "Fine.", "pass": True})
        return says("City 1")

    provider.respond = respond
    checks = {"use_capital": "contains", "rubric": "It is in {land}.", "judge": "fake/judge"}
    page = press(member, begin(member), "forecast", **checks)
    assert "48 cells: 0 reused" in page.text
    assert not provider.requests

    for _ in range(2):
        press(member, page, "try", **checks)
    trial = play_live(engine, Iteration.objects.get())
    assert trial.variant_ids == ["Short on a", "Short on b", "Prompt 3 on a", "Prompt 3 on b"]
    assert trial.overview["live"]["by_variant"]["standings"][0]["passed"] == 1
    asked = {each.text for each in provider.requests}
    assert {"Be short.\nWhat is capital 0?", "About Land 9: What is capital 9?"} <= asked
    assert any("It is in Land 3." in text for text in asked)

    onward = re.search(r'href="([^"]*)">Go on to all 12', member.get(trial.get_absolute_url()).text)
    page = member.get(onward[1])
    assert "48 cells: 40 reused, 8 to play." in page.text
    dearer = press(member, page, "run", **checks, repeats="50")
    assert "you changed something since the last forecast" in dearer.text
    assert not Iteration.objects.running().exists()

    provider.requests.clear()
    press(member, page, "run", **checks)
    assert play_live(engine, Iteration.objects.running().get()).overview["live"]["reused"] == 40
    assert len([each for each in provider.requests if not each.tool_names]) == 8

    archive = ZipFile(io.BytesIO(press(member, page, "download", **checks).content))
    files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert files.keys() == {"iteration.toml", "capitals.csv"}
    again = play_live(engine, start_live(team.member, team.project, files))
    assert again.overview["live"]["reused"] == 48


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"prompt_3": "{lnd}: {input}"}, "prompt_3", 'Did you mean "land"?'),
        ({"prompt_3": "Say something."}, "prompt_3", "Add {input}."),
        ({"system_3": "In {language}."}, "system_3", "fills {language}"),
        ({"rubric": "It is {town}.", "judge": "fake/j"}, "rubric", "fills {town}"),
        ({"rubric": "It is right."}, "judge", "needs a judge"),
        ({"other_models": "a"}, "other_models", 'as in "fake/a"'),
        ({"other_models": "fkae/a"}, "other_models", 'no provider "fkae"'),
        ({"other_models": ""}, "other_models", "at least one model"),
        ({"name_3": "Short"}, "name_3", "a name of its own"),
        ({"use_land": "input", "use_question": "input"}, "use_question", "Only one column"),
        ({"pass_mark": "900"}, "pass_mark", "100"),
    ],
)
def test_a_mistake_is_told_at_its_field_and_loses_nothing(member, fields, field, message):
    page = press(member, begin(member), "try", **fields, name="<Mine>")
    assert errors(page).keys() == {field}
    assert message in errors(page)[field]
    assert "Be short.\r\n{input}</textarea>" in page.text
    assert 'value="&lt;Mine&gt;"' in page.text
    assert not Iteration.objects.exists()


def test_other_rows_can_be_chosen_without_losing_what_was_typed(member):
    book, content = Workbook(), io.BytesIO()
    for row in (["Capitals"], [], ["ID", "Text", "Contains 1", "Contains 2"], [7, "Hi", "a", "b"]):
        book.active.append(row)
    second = book.create_sheet("Long")
    for row in (["Who", "Said"], ["me", "a much longer text"]):
        second.append(row)
    book.save(content)

    page = begin(member)
    assert uses(page) == {"land": "", "question": "input", "capital": ""}
    page = press(member, page, "try", upload=upload("old.xls", b"\xd0\xcf\x11\xe0"))
    assert "Save it as one of those" in page.text
    assert "<b>12 rows</b> of capitals.csv" in page.text
    assert not Iteration.objects.exists()

    page = press(member, page, "forecast", upload=upload("b.xlsx", content.getvalue()), repeats="0")
    assert "below the header in row 3" in page.text
    assert list(uses(page).values()) == ["id", "input", "contains", "contains"]
    archive = press(member, page, "download", sheet="Sheet", prompt_3="", use_id="").content
    manifest = tomllib.loads(ZipFile(io.BytesIO(archive)).read("iteration.toml").decode())
    assert manifest["datasets"] == [
        {
            "path": "b.xlsx",
            "sheet": "Sheet",
            "header_row": 3,
            "columns": {"id": "", "contains": "Contains 1", "input": "Text"},
            "expect": [{"contains": "{contains_2}"}],
        }
    ]

    page = press(member, page, "add", sheet="Long", prompt_2="")
    assert uses(page) == {"who": "", "said": "input"}
    assert re.findall(r'<textarea name="prompt_(\d)"', page.text) == ["1", "2", "3", "4"]
    assert "About {land}: {input}</textarea>" in page.text
    assert not errors(page)


def test_the_forecast_has_prices_and_warns_of_what_would_go_wrong(team, member):
    ModelTerms.objects.create(provider="fake", model="a", input_price=1, output_price=2)
    ModelTerms.objects.create(provider="gone", model="z")
    assert "There are no rows below" in begin(member, "Question\n").text
    page = begin(member)
    assert re.findall(r'name="models" value="(.*?)"', page.text) == ["fake/a"]

    priced = press(
        member, page, "forecast", other_models="", models="fake/a", prompt_1="", prompt_3=""
    )
    assert "It would cost about $0.007" in priced.text
    assert "Nothing checks the answers" in priced.text
    capped = press(member, page, "try", max_cost_usd="1")
    assert "max_cost_usd" in re.search(r'<li class="prose">.*', capped.text)[0]
    long = press(
        member, page, "try", prompt_1="{input}" * 14_000, models=[f"fake/{n}" for n in range(11)]
    )
    assert "past the limit manifest_bytes" in long.text

    address = f"{NEW}?snapshot={snapshot_in(priced)}"
    assert "Run all" not in client_of(team.viewer).get(address).text
    assert member.get(address.replace("handbook", "other")).status_code == 404
    assert member.get(f"{NEW}?snapshot={'0' * 64}").status_code == 404


def test_what_broke_is_explained_and_can_be_resumed(team, member, provider, engine):
    provider.respond = lambda request: (
        http_error(400, "Too rude.") if "3?" in request.text else says("Hi")
    )
    choices = {"other_models": "fake/a", "prompt_3": "", "use_capital": "not_contains"}
    press(member, begin(member), "try", **choices)
    first = play_live(engine, Iteration.objects.get())
    address = first.get_absolute_url()
    assert "Too rude." in member.get(address, {"show": "not judged"}).text
    assert ">Resume<" in member.get(address).text
    assert ">Resume<" not in client_of(team.viewer).get(address).text

    provider.respond = [says("Mended")]
    resumed = member.post(f"{address}/resume").url
    play_live(engine, Iteration.objects.running().get())
    assert "PASSED" in member.get(resumed).text
    assert resumed in member.get(address).text
    cell = member.get(f"{resumed}/cells/3").text
    assert all(text in cell for text in ("Be short.\nWhat is capital 3?", "Mended", "<dd>New</dd>"))
    assert "<dd>Reused</dd>" in member.get(f"{resumed}/cells/2").text
    assert b"Mended" in member.get(f"{resumed}/cells/3/transcript").content
