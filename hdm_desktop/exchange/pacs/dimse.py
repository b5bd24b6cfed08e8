"""DIMSE: C-FIND, C-GET or C-MOVE, and C-STORE."""

import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from pydicom import Dataset, uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, build_role, evt, sop_class
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import UserIdentityNegotiation

from hdm_desktop.domain.errors import HdmError, SignInNeeded
from hdm_desktop.exchange.pacs.link import SECONDS, SERIES_KEYS, STUDY_KEYS, Link, Matches

_FIND, _GET, _MOVE = (
    getattr(sop_class, f"StudyRootQueryRetrieveInformationModel{verb}") for verb in ("Find", "Get", "Move")
)
_PENDING, _STORED, _FAILED = (0xFF00, 0xFF01), (0, 0xB000, 0xB006, 0xB007), 0xC000
# C-GET must name what it takes beforehand, in 127 pairs at most. C-MOVE takes anything.
_CLASSES = (
    uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing, uid.DigitalMammographyXRayImageStorageForPresentation,
    uid.SecondaryCaptureImageStorage, uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.MRImageStorage,
    uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage, uid.XRayAngiographicImageStorage,
    uid.XRayRadiofluoroscopicImageStorage, uid.VLPhotographicImageStorage, uid.VLMicroscopicImageStorage,
)  # fmt: skip
_PLAIN = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_PACKED = (
    uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless, uid.JPEG2000,
    uid.JPEGLSNearLossless, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit,
)  # fmt: skip


class DimseLink(Link):
    def find(self, keys: dict[str, str], study: str = "") -> Matches:
        asked = dict.fromkeys(SERIES_KEYS if study else STUDY_KEYS, "") | keys
        query = (
            _identifier("SERIES", **asked, StudyInstanceUID=study) if study else _identifier("STUDY", **asked)
        )
        with self._association([(_FIND, _PLAIN)]) as association:
            for status, match in association.send_c_find(query, _FIND):
                if self._checked(status, "search", (0, *_PENDING)) in _PENDING and match:
                    yield match

    def get(self, study: str, series: str, keep: Callable[[Dataset], None]) -> None:
        query, failures = (
            _identifier("SERIES", StudyInstanceUID=study, SeriesInstanceUID=series),
            list[Exception](),
        )

        def receive(event: evt.Event) -> int:
            try:
                (dataset := event.dataset).file_meta = event.file_meta
                keep(dataset)
            except Exception as error:  # pynetdicom would swallow it
                failures.append(error)
                return _FAILED
            return 0

        handlers: Any = [(evt.EVT_C_STORE, receive)]
        with ExitStack() as stack:
            if self.node.move_port:
                association = stack.enter_context(self._association([(_MOVE, _PLAIN)]))
                stack.callback(self._listen(association, handlers).shutdown)
                replies = association.send_c_move(query, self.node.our_title, _MOVE)
            else:
                storage = [
                    (kind, syntaxes) for kind in _CLASSES for syntaxes in (_PLAIN, *([s] for s in _PACKED))
                ]
                roles = [build_role(kind, scp_role=True) for kind in _CLASSES]
                association = stack.enter_context(
                    self._association([(_GET, _PLAIN), *storage], roles, handlers)
                )
                replies = association.send_c_get(query, _GET)
            for status, _ in replies:
                if failures:
                    raise failures[0]
                self._checked(status, "retrieval", (0, *_PENDING))

    def store(self, dataset: Dataset) -> None:
        with self._association([(dataset.SOPClassUID, _PLAIN)]) as association:
            self._checked(association.send_c_store(dataset), "report", _STORED)

    def _checked(self, status: Dataset, what: str, good: tuple[int, ...]) -> int:
        if "Status" not in status:
            raise self._gone()
        if status.Status not in good:
            hint = f' It must know our AE title, "{self.node.our_title}"' + (
                f", at port {self.node.move_port}." if self.node.move_port else "."
            )
            raise HdmError(f"{self.node.name} refused the {what} (status {status.Status:04X}).{hint}")
        return int(status.Status)

    def _listen(self, association: Association, handlers: Any) -> Any:
        """For as long as one C-MOVE takes, and only on the interface that leads to the PACS."""
        entity = AE(self.node.our_title)
        entity.require_called_aet, entity.maximum_pdu_size = True, 0
        for context in AllStoragePresentationContexts:
            entity.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)
        context_ = self._tls(ssl.Purpose.CLIENT_AUTH) if self.node.tls else None
        place = association.dul.socket.socket.getsockname()[0], self.node.move_port  # type: ignore[union-attr]
        try:
            return entity.start_server(place, block=False, ssl_context=context_, evt_handlers=handlers)
        except OSError as error:
            raise HdmError(
                f"Port {self.node.move_port} cannot be opened for C-MOVE: {error.strerror}."
            ) from error

    @contextmanager
    def _association(self, contexts: list[Any], roles: Any = (), handlers: Any = ()) -> Iterator[Association]:
        node, where, extras = self.node, urlsplit(self.node.url), list(roles)
        host, port, connected = where.hostname or "", where.port or 0, list[bool]()
        if node.user:
            extras.append(identity := UserIdentityNegotiation())
            identity.user_identity_type, identity.primary_field = 1 + bool(self._password), node.user.encode()
            identity.secondary_field = self._password.encode()
        try:
            entity = AE(node.our_title)
            entity.connection_timeout, entity.acse_timeout, entity.dimse_timeout = 5, SECONDS, 4 * SECONDS
            for kind, syntaxes in contexts:
                entity.add_requested_context(kind, syntaxes)
            association = entity.associate(
                host,
                port,
                ae_title=unquote(where.username or ""),
                max_pdu=2**20,
                ext_neg=extras,
                tls_args=(self._tls(), host) if node.tls else None,
                evt_handlers=[*handlers, (evt.EVT_CONN_OPEN, lambda _: connected.append(True))],
            )
        except ValueError:
            raise HdmError("An AE title is 1 to 16 plain letters or digits.") from None
        except OSError:
            raise self._gone() from None
        if not association.is_established:
            if connected:
                raise SignInNeeded(
                    f'{node.name} refused the connection. It must know our AE title, "{node.our_title}", and any user.'
                )
            raise self._untrusted() if node.tls and _listens(host, port) else self._gone()
        try:
            if contexts[0][0] not in [context.abstract_syntax for context in association.accepted_contexts]:
                raise HdmError(
                    f"{node.name} does not offer {contexts[0][0].name}. For C-MOVE, give it a --move-port."
                )
            yield association
            association.release()
        finally:
            association.abort()


def _listens(host: str, port: int) -> bool:
    """pynetdicom does not tell a failed TLS handshake from a closed port."""
    try:
        socket.create_connection((host, port), 5).close()
    except OSError:
        return False
    return True


def _identifier(level: str, **keys: str) -> Dataset:
    query = Dataset()
    query.SpecificCharacterSet, query.QueryRetrieveLevel = "ISO_IR 192", level
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    return query
