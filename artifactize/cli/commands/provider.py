from __future__ import annotations

from typing import TYPE_CHECKING, Any

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text, whole_number
from artifactize.cli.installation import open_installation
from artifactize.cli.output import Span, say
from artifactize.cli.views.listing import show_list, show_one
from runs.agents.conversation import Wire

if TYPE_CHECKING:
    from runs.models import Provider

_SETTINGS = "protocol", "base_url", "key_env", "max_concurrent", "max_tokens_field"


def declare(parser: Parser) -> None:
    summary = "Register a provider, or replace the one with this name."
    add = parser.add_subcommand("add", _add, summary).add_argument
    add("name", metavar="NAME", type=text, help="what declarations give as their backend")
    add("--protocol", required=True, choices=[wire.value for wire in Wire])
    add(
        "--base-url", required=True, metavar="URL", type=text, help="e.g. http://localhost:11434/v1"
    )
    add("--key-env", metavar="VAR", type=text, help="the workers' variable that holds the key")
    add("--max-concurrent", metavar="N", type=whole_number(1), help="calls at once (default: 8)")
    add(
        "--max-tokens-field",
        choices=["max_completion_tokens", "max_tokens"],
        help="for openai-chat: its name for the limit on output (Ollama: max_tokens)",
    )
    parser.add_subcommand("list", _list, "List the providers.")
    parser.add_subcommand("remove", _remove, "Remove a provider. Its Receipts stay.").add_argument(
        "name", metavar="NAME", type=text
    )


def _add(options: Options) -> int:
    open_installation(options, may_create=True)
    from runs.actions.providers import register_provider

    given = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    provider = register_provider(options.name, **given)
    done = f'Registered {provider}. Use it with backend = "{provider}".'
    return show_one(options, _report(provider), lambda _: say(done))


def _list(options: Options) -> int:
    open_installation(options)
    from runs.models import Provider

    providers = [_report(provider) for provider in Provider.objects.known().values()]
    return show_list(options, providers, _row, empty="No provider is registered.")


def _remove(options: Options) -> int:
    open_installation(options)
    from runs.actions.providers import remove_provider

    remove_provider(options.name)
    say(f"Removed {options.name}.")
    return exits.OK


def _report(provider: Provider) -> dict[str, Any]:
    settings = {name: getattr(provider, name) for name in ("name", *_SETTINGS)}
    return settings | {"key_stored": bool(provider.encrypted_key)}


def _row(provider: dict[str, Any]) -> dict[str, Span]:
    return {
        "Provider": provider["name"],
        "Protocol": provider["protocol"],
        "URL": provider["base_url"],
        "Key": "stored" if provider["key_stored"] else provider["key_env"] or "none",
        "At once": str(provider["max_concurrent"]),
    }
