import pytest
from django.urls import reverse

from runs.models import Provider
from runs.projects.secrets import decrypt
from tests.runs.views.pages import client_of, read

KEY = "sk-pasted-0123456789"
LIST = "admin:runs_provider_changelist"
FORM = {
    "name": "local",
    "protocol": "openai-chat",
    "base_url": "http://127.0.0.1:8650/v1",
    "max_concurrent": 2,
    "max_tokens_field": "max_tokens",
}
ELSEWHERE = "http://127.0.0.1:8651/v1"


@pytest.fixture
def change(team):
    """Of a provider that was added with KEY."""
    owner = client_of(team.owner)
    owner.post(reverse("admin:runs_provider_add"), FORM | {"key": f" {KEY} "})
    url = reverse("admin:runs_provider_change", args=[Provider.objects.get().pk])
    return lambda **changes: owner.post(url, FORM | changes, follow=True)


def stored():
    provider = Provider.objects.get()
    return provider.base_url, provider.encrypted_key and decrypt(provider.encrypted_key)


def test_a_pasted_key_is_encrypted_and_outlasts_other_changes(change):
    change(max_concurrent=3)
    assert KEY not in repr(Provider.objects.values().get(max_concurrent=3))
    assert stored() == (FORM["base_url"], KEY)


def test_a_key_is_never_shown_again(change):
    secret = Provider.objects.get().encrypted_key
    for response in (change(), change(_continue=""), change(key=KEY, max_concurrent=0)):
        assert KEY not in response.text
        assert secret not in response.text


def test_a_key_does_not_follow_a_new_base_url(change):
    assert "Paste the key again" in change(base_url=ELSEWHERE).text
    assert stored() == (FORM["base_url"], KEY)


@pytest.mark.parametrize(("word", "key"), [({"key": "new"}, "new"), ({"remove_key": "on"}, "")])
def test_a_key_is_replaced_or_removed(change, word, key):
    change(base_url=ELSEWHERE, **word)
    assert stored() == (ELSEWHERE, key)


def test_the_list_names_the_active_built_in_providers(team, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    shown = read(team.owner, reverse(LIST))
    assert "provider anthropic is active" in shown
    assert "provider openai is active" not in shown
    assert KEY not in shown
