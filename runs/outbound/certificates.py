import functools
import os
import ssl

import certifi


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a whole call to a local server."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return ssl.create_default_context(
        cafile=file or (None if folder else certifi.where()), capath=folder or None
    )
