from django.urls import path

from reviews.views import queue, signoffs

urlpatterns = [
    path("queue", queue.show_queue, name="queue"),
    path("queue/next", queue.review_next, name="review-next"),
    # In front of the engine's own page for a Request, which knows nothing of signing.
    path("requests/<request_id>", signoffs.show_request, name="signoff"),
    path("requests/<request_id>/draft", signoffs.save_draft, name="draft"),
    path("requests/<request_id>/tools/<artifact>/<tool>", signoffs.show_tool, name="tool"),
]
