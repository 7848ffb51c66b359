"""The app factory."""

import importlib
import mimetypes
import pkgutil

from flask import Flask

from webapp import views, words
from webapp.assets import ASSETS
from webapp.library.core.store import Library
from webapp.views import access, security

LARGEST_FORM = 8_000_000  # views that take files raise this for themselves


def create_app(library: Library, *, https: bool = False) -> Flask:
    """The web app for an open library. `https` says that browsers reach it only through an HTTPS proxy."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for modules
    app = Flask(__name__, template_folder=ASSETS / "templates", static_folder=ASSETS / "static")
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_FORM,
        MAX_FORM_MEMORY_SIZE=LARGEST_FORM,
        SESSION_COOKIE_SECURE=https,
    )
    app.extensions["library"] = library
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for words_for in (words.number, words.counted, words.day, words.when, words.duration, words.clock, words.readable):
        app.add_template_filter(words_for)
    app.add_template_global(words.photos_and_videos)
    app.before_request(library.activate)
    security.install(app, library)
    access.install(app)
    for found in pkgutil.iter_modules(views.__path__):
        module = importlib.import_module(f"{views.__name__}.{found.name}")
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)
    return app
