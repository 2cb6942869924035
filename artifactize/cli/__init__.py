"""The command line. Its common paths import no Django, pydantic, httpx or rich."""
