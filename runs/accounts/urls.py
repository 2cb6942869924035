from django.contrib.auth.views import LogoutView, PasswordResetConfirmView
from django.urls import path, reverse_lazy

from runs.accounts.origins import remembering_browser
from runs.accounts.views import logins, members, personal

reset_password = PasswordResetConfirmView.as_view(
    form_class=logins.SetForm,
    template_name="accounts/reset.html",
    post_reset_login=True,
    success_url=reverse_lazy("projects"),
)

urlpatterns = [
    path("login", remembering_browser(logins.PasswordLogin.as_view()), name="login"),
    path("login/<secret>", remembering_browser(logins.follow_login_link), name="login-link"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("password", logins.change_password, name="password"),
    path("password/forgotten", logins.forget_password, name="forget-password"),
    path(
        "password/reset/<uidb64>/<token>",
        remembering_browser(reset_password),
        name="reset-password",
    ),
    path("account", personal.edit_account, name="account"),
    path("account/tokens", personal.list_tokens, name="tokens"),
    path("account/tokens/<int:token_id>/revoke", personal.revoke_token, name="revoke-token"),
    path("invitations/<secret>", remembering_browser(members.answer_invitation), name="invitation"),
    path("projects/<name>/members", members.list_members, name="members"),
    path("projects/<name>/members/<user>/role", members.change_role, name="change-role"),
    path("projects/<name>/members/<user>/remove", members.remove_member, name="remove-member"),
    path(
        "projects/<name>/invitations/<int:invitation_id>/withdraw",
        members.withdraw,
        name="withdraw-invitation",
    ),
]
