"""Providers of models, the terms of those, and the record of what was asked of them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from runs.actions.providers import save_provider
from runs.admin.common import RecordAdmin
from runs.models import Call, ModelTerms, Provider, TranscriptEvent
from runs.wording import dollars


class ProviderForm(forms.ModelForm[Provider]):
    key = forms.RegexField(
        r"\A[!-~]+\Z",
        label="Paste a key",
        required=False,
        strip=True,
        max_length=4096,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        error_messages={"invalid": "A key is one word of ASCII characters."},
        help_text="It is stored encrypted, is never shown again, and goes before the variable. "
        "Leave this empty to keep the stored key.",
    )
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("key") and self.cleaned_data["remove_key"]:
            self.add_error("key", "Paste a key or remove the stored one, not both.")
        elif (
            self.instance.encrypted_key and "base_url" in self.changed_data and self.new_key is None
        ):
            # Otherwise whoever can edit this could have the key sent to a host of theirs.
            self.add_error("key", "The base URL has changed. Paste the key again, or remove it.")

    @property
    def new_key(self) -> str | None:
        return "" if self.cleaned_data["remove_key"] else self.cleaned_data.get("key") or None


@admin.register(Provider)
@method_decorator(sensitive_post_parameters("key"), name="changeform_view")
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    change_list_template = "admin/providers.html"
    list_display = ["name", "protocol", "base_url", "key_in_use", "max_concurrent"]
    readonly_fields = ["key_in_use"]

    def get_fieldsets(self, request: HttpRequest, obj: Provider | None = None) -> list[Any]:
        stored = ["key_in_use", "remove_key"] if obj and obj.encrypted_key else []
        return [
            (None, {"fields": ["name", "protocol", "base_url"]}),
            ("Key", {"fields": [*stored, "key", "key_env"]}),
            ("Limits", {"fields": ["max_concurrent", "max_tokens_field"]}),
        ]

    @admin.display(description="key")
    def key_in_use(self, provider: Provider) -> str:
        return "Stored" if provider.encrypted_key else provider.key_env or "None"

    def save_model(
        self, request: HttpRequest, obj: Provider, form: ProviderForm, change: bool
    ) -> None:
        save_provider(obj, form.new_key)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        built_in = [each for each in Provider.objects.known().values() if each.pk is None]
        return super().changelist_view(request, {"built_in": built_in, **(extra_context or {})})


@admin.register(ModelTerms)
class ModelTermsAdmin(admin.ModelAdmin[ModelTerms]):
    list_display = ["model", "provider", "input_price", "output_price", "context_tokens"]
    list_filter = ["provider"]
    search_fields = ["model"]


@admin.register(Call)
class CallAdmin(RecordAdmin[Call]):
    list_display = [
        "id",
        "project",
        "provider",
        "input_tokens",
        "output_tokens",
        "cost",
        "created_at",
    ]
    list_select_related = ["project"]
    list_filter = ["project"]
    search_fields = ["run__id__exact", "execution__id__exact", "job__exact"]
    search_help_text = "The id of a Run, an Execution, a Convergence or an Iteration."

    @admin.display(description="cost")
    def cost(self, call: Call) -> str:
        return "unknown" if call.cost_usd is None else dollars(call.cost_usd)


@admin.register(TranscriptEvent)
class TranscriptEventAdmin(RecordAdmin[TranscriptEvent]):
    list_display = ["__str__"]
    search_fields = ["execution__id__exact"]
    search_help_text = "An Execution's id."
