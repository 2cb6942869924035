import os
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from runs.agents.conversation import Wire

_a_name = RegexValidator(
    r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z", "A name is 1 to 64 letters, digits, _ or -."
)


def _a_base_url(url: str) -> None:
    """Django's own check refuses the one-word hosts of private networks."""
    try:
        parts = urlsplit(url)
        plain = not (parts.username or parts.query or parts.fragment or parts.port == 0)
        if parts.scheme in ("http", "https") and parts.hostname and plain and " " not in url:
            return
    except ValueError:
        pass
    raise ValidationError("It looks like https://api.example.com/v1, with no password or query.")


class ProviderManager(models.Manager["Provider"]):
    def known(self) -> dict[str, "Provider"]:
        """The registered ones, and the two that need only a key in this process's environment."""
        openai_url = os.environ.get("ARTIFACTIZE_OPENAI_BASE_URL") or "https://api.openai.com/v1"
        built_in = [
            Provider(name=name, protocol=protocol, base_url=url, key_env=variable)
            for name, protocol, url, variable in (
                ("openai", Wire.RESPONSES, openai_url, "OPENAI_API_KEY"),
                ("anthropic", Wire.ANTHROPIC, "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
            )
            if os.environ.get(variable)
        ]
        return {provider.name: provider for provider in [*built_in, *self.all()]}


class Provider(models.Model):
    """Where an agent Eval's `backend` leads. Only an admin says so, never a repository."""

    name = models.CharField(max_length=64, unique=True, validators=[_a_name])
    protocol = models.CharField(max_length=20, choices=[(wire.value, wire.value) for wire in Wire])
    base_url = models.CharField("base URL", max_length=500, validators=[_a_base_url])
    key_env = models.CharField(
        "key variable",
        max_length=100,
        blank=True,
        validators=[RegexValidator(r"\A[A-Za-z_][A-Za-z0-9_]*\Z", "Give a variable's name.")],
        help_text="The variable that holds the key in each worker's environment.",
    )
    encrypted_key = models.TextField(blank=True, editable=False)
    max_concurrent = models.PositiveIntegerField(
        default=8,
        validators=[MinValueValidator(1)],
        help_text="Conversations at once, over all workers.",
    )
    max_tokens_field = models.CharField(
        max_length=32,
        choices=[(name, name) for name in ("max_completion_tokens", "max_tokens")],
        default="max_completion_tokens",
        help_text="For openai-chat: what the server calls the limit on output. "
        "Ollama knows only max_tokens.",
    )

    objects = ProviderManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


def _price(help_text: str = "") -> "models.DecimalField[Any, Decimal | None]":
    return models.DecimalField(
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=f"US dollars for a million tokens. {help_text}".strip(),
    )


class ModelTerms(models.Model):
    """An admin's word on one model: what it costs, and how much it can read."""

    # By name, because the built-in providers have no row.
    provider = models.CharField(max_length=64, validators=[_a_name])
    model = models.CharField(max_length=200)
    input_price = _price("Leave all four empty to use the published price.")
    output_price = _price()
    cache_read_price = _price("If empty, the input price.")
    cache_write_price = _price("If empty, the input price.")
    context_tokens = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="Set it for a server that cuts a long prompt without saying so, as Ollama does.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "model terms"
        ordering = ["provider", "model"]
        constraints = [
            models.UniqueConstraint(
                fields=["provider", "model"], name="one_set_of_terms_per_model"
            ),
            models.CheckConstraint(
                condition=models.Q(input_price__isnull=False, output_price__isnull=False)
                | models.Q(input_price=None, output_price=None),
                name="both_prices_or_neither",
                violation_error_message="Give both the input and the output price, or neither.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"
