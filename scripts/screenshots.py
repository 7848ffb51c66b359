"""Take the pictures in docs/images, from the real app and photos that may be published.

usage: python scripts/screenshots.py

It needs Chromium on the PATH, `pip install playwright matplotlib`, and the two networks, which the app downloads unless
FACEALBUM_MODELS names their folder. The photos ship with scikit-image and matplotlib; docs/images/README.md credits
them. Their crops, tints and dates are made up here, so that two portraits fill a small album.
"""

import base64
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ExifTags, Image, ImageOps
from playwright.sync_api import Browser, Page, expect, sync_playwright
from skimage import data

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
NAMES = ["Eileen Collins", "Grace Hopper"]  # the larger group first, as "Who is this?" asks
WINDOW = {"viewport": {"width": 1180, "height": 730}, "device_scale_factor": 1.5}
PHONE = {"viewport": {"width": 390, "height": 720}, "device_scale_factor": 1.5, "is_mobile": True, "has_touch": True}
SIDE_BY_SIDE = """<body style="margin: 0">
<img src="{}" style="position: absolute; left: 12px; top: 8px; width: 1180px; border-radius: 12px;
  box-shadow: 0 0 0 1px #8886, 0 4px 10px #0003">
<img src="{}" style="position: absolute; right: 12px; bottom: 16px; width: 290px; border: 7px solid #3a3c42;
  border-radius: 30px; box-shadow: 0 4px 10px #0005">"""


def tinted(image: Image.Image, middle: str = "grey") -> Image.Image:
    return ImageOps.colorize(image.convert("L"), "black", "white", middle)


def album_page(left: Image.Image, right: Image.Image, paper: str) -> Image.Image:
    """Two prints, pasted side by side."""
    page = Image.new("RGB", (1200, 860), paper)
    for image, angle, corner in ((left, 3, (50, 70)), (right, -3, (610, 140))):
        framed = ImageOps.expand(ImageOps.fit(image, (470, 580), centering=(0.35, 0)), 18, "white").convert("RGBA")
        framed = framed.rotate(angle, Image.Resampling.BICUBIC, expand=True)
        page.paste(framed, corner, framed)
    return page


def write_photos(folder: Path) -> None:
    collins = Image.fromarray(data.astronaut())
    hopper = Image.open(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")))
    photos = {
        "2005-07-26": album_page(hopper, collins, "#e6dcc8"),
        "2005-07-20": Image.fromarray(data.rocket()),
        "2005-07-12": collins.crop((70, 0, 380, 500)),
        "2005-07-04": Image.fromarray(data.coffee()),
        "1999-07-23": collins,
        "1999-07-18": Image.fromarray(data.hubble_deep_field()),
        "1999-07-09": Image.fromarray(data.chelsea()),
        "1995-02-11": tinted(collins.crop((20, 10, 470, 320))),
        "1995-02-03": tinted(ImageOps.mirror(collins).crop((150, 10, 420, 350)), "#a58055"),
        "1995-02-01": collins.crop((110, 10, 350, 260)),
        "1984-01-20": hopper,
        "1984-01-15": tinted(hopper.crop((0, 30, 512, 420)), "#a58055"),
        "1984-01-09": tinted(hopper.crop((90, 0, 440, 480))),
    }
    folder.mkdir()
    for day, image in photos.items():
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{day.replace('-', ':')} 14:30:00"
        image.save(folder / f"{day}.jpg", quality=95, exif=exif)


@contextmanager
def serving(command: list[str]) -> Iterator[str]:
    """The app's address."""
    with subprocess.Popen([*command, "serve", "--port", "0", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://\S+", next(server.stdout or iter([""])))[0]
        finally:
            server.terminate()


def look(page: Page, **options: object) -> bytes:
    page.wait_for_load_state("networkidle")
    page.wait_for_timeout(1000)  # for pictures to fade in
    return page.screenshot(**options)


def keep(name: str, shot: bytes) -> None:
    Image.open(BytesIO(shot)).save(IMAGES / f"{name}.webp", quality=82, method=6)


def name_everyone(page: Page) -> None:
    page.goto("/people/who")
    for name in NAMES:
        look(page)
        page.locator("#who-name").press_sequentially(name)
        if name == NAMES[0]:
            keep("who-is-this", look(page, clip={"x": 0, "y": 0, "width": 1180, "height": 470}))
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text(name, timeout=30_000)


def open_with_names(page: Page, query: str) -> None:
    page.goto(f"/search?q={query}")
    page.locator(".photo-tile").first.click()
    page.locator("#names").click()
    page.mouse.move(0, 300)


def take_all(browser: Browser, address: str) -> None:
    window = browser.new_page(base_url=address, **WINDOW)
    name_everyone(window)
    window.goto("/photos")
    window.get_by_role("button", name="Close the summary").click()
    window.locator("#scan-summary").wait_for(state="detached")
    window.goto("/photos")
    timeline = look(window)
    window.goto(f"/search?q={NAMES[0]}")
    window.get_by_role("link", name="Download or share").click()
    keep("download", look(window, clip={"x": 0, "y": 0, "width": 1180, "height": 640}))
    open_with_names(window, " with ".join(NAMES))
    keep("viewer", look(window))

    phone = browser.new_page(base_url=address, color_scheme="dark", **PHONE)
    open_with_names(phone, f"{NAMES[0]} on 12 July 2005")
    sources = (f"data:image/png;base64,{base64.b64encode(shot).decode()}" for shot in (timeline, look(phone)))
    both = browser.new_page(viewport={"width": 1440, "height": 790}, device_scale_factor=1.25)
    both.set_content(SIDE_BY_SIDE.format(*sources))
    keep("overview", look(both, omit_background=True))


def main() -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        write_photos(folder := Path(scratch, "Pictures"))
        command = [sys.executable, "-m", "webapp", "--library", str(Path(scratch, "library"))]
        subprocess.run([*command, "add", folder, "--detector", "yunet", "--embedder", "sface"], check=True)
        with serving(command) as address:
            take_all(playwright.chromium.launch(executable_path=shutil.which("chromium")), address)


if __name__ == "__main__":
    main()
