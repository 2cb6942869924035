"""Secrets that have to be read back. A copy of the database alone does not give them away."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(encrypted: str) -> str | None:
    """None if it was encrypted under another secret key."""
    try:
        return _cipher().decrypt(encrypted).decode()
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    key = salted_hmac("artifactize.secrets", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
