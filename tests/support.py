"""Test material that lives outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("FACEALBUM_SHARED", ROOT.parent / "shared"))
DATA, MODELS = SHARED / "data", SHARED / "models"

needs_photos = pytest.mark.skipif(not DATA.is_dir(), reason=f"needs the labelled photos in {DATA}")
needs_networks = pytest.mark.skipif(not MODELS.is_dir(), reason=f"needs the YuNet and SFace files in {MODELS}")
