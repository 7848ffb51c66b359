import numpy as np
import pytest

from tests.builders import make_face, make_person, make_photo
from tests.views.routes import every_route
from webapp.database import db


def grow(count):
    """More photos, each with the first person, someone named, an unnamed group and a lone face."""
    with db.atomic():
        for _ in range(count):
            photo = make_photo()
            for guess in (1, make_person(f"Person {photo.id}"), make_person(), None):
                make_face(photo, guess=guess, vector=np.ones(128) if guess == 1 else None)


def cost_of_each_page(app, client):
    """Queries and elements, on a second visit."""
    costs = {}
    for method, path, _ in every_route(app):
        if method == "GET" and not path.endswith((".zip", "backup", "export")):
            client.get(path, query_string={"q": "Ann"})
            statements = []
            db.connection().set_trace_callback(statements.append)
            response = client.get(path, query_string={"q": "Ann"})
            db.connection().set_trace_callback(None)
            if response.mimetype == "text/html":
                costs[path] = sum(text.startswith("SELECT") for text in statements), response.text.count("<")
    return costs


@pytest.mark.slow
def test_a_larger_library_costs_a_page_no_more_queries_or_elements(app, client):
    make_person("Ann")
    make_face(make_photo(), vector=np.ones(128))  # so that there is a question about her from the start
    grow(130)
    before = cost_of_each_page(app, client)
    grow(130)
    after = cost_of_each_page(app, client)
    assert len(after) > 20
    assert {path: cost for path, cost in after.items() if cost[0] > min(before[path][0] + 3, 60)} == {}
    assert {path: cost for path, cost in after.items() if cost[1] > max(1.2 * before[path][1], 1000)} == {}
