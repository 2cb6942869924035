"""People who answer sign-offs through the API, and projects that ask them."""

from runs.projects.actions import ensure_member, ensure_user
from runs.projects.models import Role
from tests.support.api import Api, answered
from tests.support.declarations import artf, signoff


class Signer(Api):
    """A member with a token that can sign. A Request is given by its id."""

    def __init__(self, project, name, member_as=Role.MEMBER, **powers):
        self.user = ensure_user(name)
        ensure_member(project, self.user, member_as)
        super().__init__(self.user, project, can_sign=True, **powers)

    def ask(self, engine, files, **options):
        """The ids of a new Run's Requests, by Eval."""
        return {
            each["eval"]: each["id"] for each in self.verify(engine, files, **options)["requests"]
        }

    def do(self, deed, request, **body):
        return self.post(f"requests/{request}/{deed}", body or b"")

    def answer(self, request, verdict="GREEN", **said):
        return answered(self.sign({"id": request}, verdict, **said))

    def review(self, request):
        return answered(self.get(f"requests/{request}/review"))

    def queue(self, query=""):
        return answered(self.get(f"queue{query}"))["items"]

    def draft(self, request, **parts):
        path = f"requests/{request}/draft"
        return answered(self.call("PATCH", path, parts) if parts else self.get(path))


def guide(text="Welcome.", name="guide", **policy):
    tone = signoff(profile={"kind": "human", **policy})
    return {f"{name}/index.artf": artf(name, {"tone": tone}), f"{name}/page.md": text}


def gallery(policy=None, **pictures):
    look = signoff(each="*.png", profile={"kind": "human", **(policy or {})})
    files = {f"art/{name}.png": content for name, content in pictures.items()}
    return {"art/index.artf": artf("art", {"look": look}), **files}
