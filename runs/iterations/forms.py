"""The forms that start, import, compare and share Iterations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from django import forms
from django.core.files.uploadedfile import UploadedFile

from runs.iterations.sharing import MOST_SHARE_DAYS, SHARE_DAYS

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
MOST_CHOICES = 200


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [clean_one(each, initial) for each in data or [None]]


class StartForm(forms.Form):
    upload = FilesField(
        label="Manifest and its files",
        allow_empty_file=True,
        help_text="One zip or tar of up to 64 MiB. If they share a folder, up to 100 loose files.",
    )
    manifest = forms.CharField(
        label="Path of the manifest",
        required=False,
        help_text="Only if the upload has more than one.",
    )
    working_dir = forms.CharField(
        label="Working folder",
        required=False,
        help_text="The folder of the upload that a relative base_dir starts from.",
    )

    def clean_upload(self) -> bytes:
        """As one archive."""
        files: list[UploadedFile] = self.cleaned_data["upload"]
        names = [str(file.name) for file in files]
        if len(files) == 1 and names[0].lower().endswith(ARCHIVES):
            return bytes(files[0].read())
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise forms.ValidationError(f"Two files are named {name}. Upload them in a zip.")
        body = BytesIO()
        with ZipFile(body, "w") as archive:
            for name, file in zip(names, files, strict=True):
                archive.writestr(name, file.read())
        return body.getvalue()


class ImportForm(forms.Form):
    summary = forms.FileField(
        label="summary.json",
        widget=forms.FileInput({"accept": ".json,application/json"}),
        help_text="A report that was made elsewhere. It comes without its transcripts.",
    )


class ShareForm(forms.Form):
    days = forms.IntegerField(
        label="Days until it expires", initial=SHARE_DAYS, min_value=1, max_value=MOST_SHARE_DAYS
    )


class VariantsForm(forms.Form):
    baseline_variant = forms.CharField(label="Baseline variant")
    candidate_variant = forms.CharField(label="Candidate variant")

    def __init__(self, variants: Sequence[str], chosen: Iterable[str]) -> None:
        """Too many to choose from are typed."""
        super().__init__()
        for field, name in zip(self.fields.values(), chosen, strict=False):
            field.initial = name
            if len(variants) <= MOST_CHOICES:
                field.widget = forms.Select(choices=[(each, each) for each in variants])
