"""People's work: the queue, claims, sign-off forms and the pages that show them."""
