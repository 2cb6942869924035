"""Which file, sheet and header a comparison's rows come from."""

from django import forms

from runs.iterations.cases.sheets import Sheet


class SourceForm(forms.Form):
    upload = forms.FileField(
        label="Spreadsheet",
        required=False,
        widget=forms.FileInput({"accept": ".xlsx,.csv,.tsv,.txt,.jsonl"}),
        help_text="An .xlsx workbook, CSV or JSON Lines, of up to 64 MiB.",
    )
    sheet = forms.CharField(required=False, empty_value=None, strip=False)
    header_row = forms.IntegerField(label="Row of the header", required=False, min_value=1)

    def uploaded(self) -> tuple[str, bytes]:
        upload = self.cleaned_data["upload"]
        return upload.name, upload.read()

    def describe(self, sheet: Sheet) -> None:
        self.fields["upload"].label = "Another file"
        self.fields["upload"].help_text = "Your prompts and other choices are kept."
        self.fields["header_row"].widget.attrs["placeholder"] = sheet.header_row or ""
        names = dict.fromkeys([sheet.name or "", *sheet.sheet_names])
        self.fields["sheet"].widget = forms.Select(choices=[(each, each) for each in names])
