from django.urls import path

from runs.convergence.views import acting, calls, detail, lists

_ONE = "convergences/<convergence_id>"
_FINDING = f"{_ONE}/findings/<finding_id>"

urlpatterns = [
    path("projects/<name>/convergences", lists.list_convergences, name="convergences"),
    path(_ONE, detail.show_convergence, name="convergence"),
    path(f"{_ONE}/sarif", acting.download_sarif, name="convergence-sarif"),
    path(f"{_ONE}/cancel", acting.cancel, name="cancel-convergence"),
    path(f"{_FINDING}/dismiss", acting.dismiss, name="dismiss-finding"),
    path(f"{_FINDING}/restore", acting.restore, name="undo-dismissal"),
    path(f"{_ONE}/calls/<int:number>", calls.show_call, name="convergence-call"),
    path(f"{_ONE}/calls/<int:number>/transcript", calls.download_call, name="call-transcript"),
]
