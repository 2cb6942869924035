from django.urls import path

from reviews.views import queue, signoffs

urlpatterns = [
    path("queue", queue.show_queue, name="queue"),
    # In front of the engine's own page for a Request, which knows nothing of signing.
    path("requests/<request_id>", signoffs.show_request, name="signoff"),
    path("requests/<request_id>/claim", signoffs.keep_claim, name="keep-claim"),
]
