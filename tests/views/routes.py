"""Every route of the app, for the tests that must leave none out."""

from werkzeug.routing import AnyConverter, IntegerConverter


def every_route(app, row_id=1):
    """(method, path, endpoint), with each choice that a path offers."""
    for rule in app.url_map.iter_rules():
        if rule.endpoint in ("static", "health"):
            continue
        fillings = [{}]
        for name, converter in rule._converters.items():
            if isinstance(converter, AnyConverter):
                values = sorted(converter.items)
            else:
                values = [row_id if isinstance(converter, IntegerConverter) else "window"]
            fillings = [{**filling, name: value} for filling in fillings for value in values]
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            for filling in fillings:
                yield method, rule.build(filling)[1], rule.endpoint
