"""DICOMweb: QIDO-RS, WADO-RS and STOW-RS."""

import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from hdm_desktop.domain.errors import HdmError, SignInNeeded
from hdm_desktop.exchange.pacs.link import SECONDS, SERIES_KEYS, STUDY_KEYS, Link, Matches

PAGE, MOST_SIFTED = 200, 5000
_ESCAPED = re.compile(r"[^A-Za-z0-9_.~-]+")


class _Verified(requests.adapters.HTTPAdapter):
    """Trusts what the system trusts, or the named authority alone, rather than requests' own list."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        super().__init__()

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **options, ssl_context=self._context)

    def cert_verify(self, *_: Any) -> None:
        """The context verifies."""


class _Session(requests.Session):
    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """dicomweb-client encodes a query as a form, but in a URI "+" is no space and "*" needs no escape."""
        path, mark, query = str(request.url).partition("?")
        request.url = path + mark + query.replace("+", "%20").replace("%2A", "*")
        return super().prepare_request(request)


class WebLink(Link):
    def find(self, keys: dict[str, str], study: str = "") -> Matches:
        """Some servers, Debian's Orthanc among them, undo no escapes and so find no "Smith^J*" or "A 12".

        Where such a search finds nothing, it is asked again with wildcards in their place, and matched here.
        """
        found, loose = False, {keyword: _ESCAPED.sub("*", value) for keyword, value in keys.items()}
        for match in self._pages(keys, study):
            found = True
            yield match
        odd = {
            k: re.escape(v).replace(r"\*", ".*").replace(r"\?", ".") for k, v in keys.items() if v != loose[k]
        }
        for number, match in enumerate(self._pages(loose, study) if odd and not found else ()):
            if number >= MOST_SIFTED:
                raise HdmError(
                    f"{self.node.name} cannot search for those letters among so many. Add an id or dates."
                )
            if all(re.fullmatch(pattern, str(match.get(k, "")), re.IGNORECASE) for k, pattern in odd.items()):
                yield match

    def _pages(self, keys: dict[str, str], study: str) -> Matches:
        """A server may cut a page short or ignore the offset, so paging ends only when nothing new comes."""
        unique, seen, offset = "SeriesInstanceUID" if study else "StudyInstanceUID", set[str](), 0
        with self._client() as client:
            while True:
                how: dict[str, Any] = {
                    "limit": PAGE,
                    "offset": offset,
                    "fields": list(SERIES_KEYS if study else STUDY_KEYS),
                }
                page = (
                    client.search_for_series(study, **how)
                    if study
                    else client.search_for_studies(search_filters=keys, **how)
                )
                new = {
                    match.get(unique): match
                    for match in map(Dataset.from_json, page)
                    if match.get(unique) not in seen
                }
                if not new and len(page) >= PAGE:
                    raise HdmError(
                        f"{self.node.name} gives only the first {PAGE} matches. Narrow the search."
                    )
                if not new:
                    return
                seen.update(new)
                offset += len(page)
                yield from new.values()

    def get(self, study: str, series: str, keep: Callable[[Dataset], None]) -> None:
        with self._client() as client:
            for dataset in client.iter_series(study, series, media_types=(("application/dicom", "*"),)):
                keep(dataset)

    def store(self, dataset: Dataset) -> None:
        with self._client() as client:
            if client.store_instances([dataset]).get("FailedSOPSequence"):
                raise HdmError(f"{self.node.name} refused the report.")

    @contextmanager
    def _client(self) -> Iterator[DICOMwebClient]:
        """Errors are reworded, since requests' own repeat the query."""
        name = self.node.name
        try:
            with _Session() as session:
                # No proxy and no redirect: patients' data goes to the named host or nowhere.
                session.trust_env, session.max_redirects = False, 0
                session.mount("https://", _Verified(self._tls()))
                if self.node.user:
                    session.auth = self.node.user.encode(), self._password.encode()  # type: ignore[assignment]
                elif self._password:
                    session.headers["Authorization"] = f"Bearer {self._password}"
                client = DICOMwebClient(
                    self.node.url.rstrip("/"), session, permissive_uid=True, timeout=(5, SECONDS)
                )
                client.set_http_retry_params(retry=False)
                yield client
        except requests.HTTPError as error:
            if error.response.status_code in (401, 403):
                raise SignInNeeded(f"{name} refused the login. Check the user and the password.") from None
            raise HdmError(
                f"{name} answered {error.response.status_code} {error.response.reason}. Check its address."
            ) from None
        except requests.exceptions.SSLError:
            raise self._untrusted() from None
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            EOFError,
            InvalidDicomError,
            requests.TooManyRedirects,
        ):
            raise HdmError(f"{name} did not answer as a DICOMweb server does. Check its address.") from None
        except requests.RequestException:
            raise self._gone() from None
