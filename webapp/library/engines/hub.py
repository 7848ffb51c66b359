"""Downloading a file from the Hugging Face hub."""

import logging
import os
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from webapp.errors import UserError

PATIENCE = 10  # seconds, for the hub's first answer


def _quiet_host() -> str | None:
    """The hub's name. Call this first: it turns the library's telemetry and chatter off before that is imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    from huggingface_hub import constants

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return urlsplit(str(constants.ENDPOINT)).hostname


def file_names(repository: str) -> list[str]:
    failure = f"{repository} could not be looked up on {_quiet_host()}"
    from huggingface_hub import model_info

    try:
        return [file.rfilename for file in model_info(repository, timeout=PATIENCE, token=False).siblings or []]
    except Exception as error:  # as in `download`
        raise UserError(f"{failure}: {_cause(error)}.") from error


def download(repository: str, path: str, folder: Path, revision: str = "main") -> Path:
    """Where in `folder` the file now is."""
    failure = f"{repository}/{path} could not be downloaded from {_quiet_host()}"
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # This fails at once where there is no network; the download would keep retrying for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, path, revision=revision), token=False, timeout=PATIENCE)
        return Path(hf_hub_download(repository, path, revision=revision, local_dir=folder, token=False))
    except Exception as error:  # the hub library's kinds, its HTTP client's and the system's
        raise UserError(f"{failure}: {_cause(error)}.") from error


def _cause(error: BaseException) -> str:
    """What went wrong at bottom, in words that tell a user what to look at."""
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    for link in chain:
        match link:
            case HfHubHTTPError():
                return f"the server answered {link.response.status_code} {link.response.reason_phrase}".strip()
            case OfflineModeIsEnabled():
                return "HF_HUB_OFFLINE is set"
            case socket.gaierror():
                return "the address was not found, so this machine may be offline"
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({link.verify_message}), so a proxy may be in the way"
            case TimeoutError():
                return "it did not answer in time"
            case OSError(strerror=str(reason)):
                return reason[:1].lower() + reason[1:]
    return str(chain[-1]).partition("\n")[0].rstrip(".") or type(chain[-1]).__name__
