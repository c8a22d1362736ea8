"""A stand-in for Breedbase's BrAPI v2, on the loopback address. It checks both ways against the schemas."""

import contextlib
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import yaml

TOKEN = "s3cret-token"
PAGE_SIZE = 2
VARIABLES = {
    "70": "plant height|CO_337:0000001",
    "71": "early leaf spot|CO_337:0000522",
    "77": "late leaf spot|CO_337:0000540",
}
_SCHEMA_OF = {"observationunits": "ObservationUnit", "observations": "Observation"}


def read_schemas(data):
    schemas = {}
    for path in (data / "tables/brapi").rglob("Schemas/*.yaml"):
        schemas |= yaml.safe_load(path.read_text(encoding="utf-8"))["components"].get("schemas", {})
    return schemas


def unit(db_id, code, column, study="165", level="plot"):
    return {
        "observationUnitDbId": str(db_id),
        "observationUnitName": f"trial{study}_{level}{code}",
        "germplasmName": f"line {column}",
        "studyDbId": study,
        "studyName": f"trial{study}",
        "observationUnitPosition": {
            "entryType": "CHECK" if column == 1 else "TEST",
            "positionCoordinateX": str(column),
            "positionCoordinateXType": "GRID_COL",
            "positionCoordinateY": "1",
            "positionCoordinateYType": "GRID_ROW",
            "observationLevel": {"levelName": level, "levelCode": code},
            "observationLevelRelationships": [{"levelName": "rep", "levelCode": "1"}],
        },
    }


class StandIn(HTTPServer):
    """`mishaps` says what goes wrong with each of the next uploads: None, `lost reply` or `crash`."""

    def __init__(self, schemas, units):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/brapi/v2"
        self.schemas = schemas
        self.mishaps = []
        self.paths = []
        variables = [
            {"observationVariableDbId": a, "observationVariableName": b} for a, b in VARIABLES.items()
        ]
        self.tables = {"observationunits": units, "observations": [], "variables": variables}

    def validate(self, rows, schema):
        whole = {"type": "array", "items": schema, "components": {"schemas": self.schemas}}
        jsonschema.Draft4Validator(whole).validate(rows)

    @contextlib.contextmanager
    def serving(self):
        thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield self
        finally:
            self.shutdown()
            thread.join()
            self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        address = urlsplit(self.path)
        if address.path.startswith("/moved"):
            return self._reply(302, {}, Location=self.server.url)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._reply(401, "Missing or expired authorization token")
        call = address.path.removeprefix("/brapi/v2/")
        query = dict(parse_qsl(address.query))
        rows = [
            row
            for row in self.server.tables[call]
            if all(row.get(name, value) == value for name, value in query.items())
        ]
        page = int(query["page"])
        shown = rows[page * PAGE_SIZE :][:PAGE_SIZE]
        if call in _SCHEMA_OF:
            self.server.validate(shown, self.server.schemas[_SCHEMA_OF[call]])
        pagination = {
            "currentPage": page,
            "pageSize": len(shown),
            "totalPages": math.ceil(len(rows) / PAGE_SIZE),
        }
        return self._reply(200, {"metadata": {"pagination": pagination}, "result": {"data": shown}})

    def do_POST(self):
        rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert (self.path, self.headers["Authorization"]) == ("/brapi/v2/observations", f"Bearer {TOKEN}")
        self.server.validate(
            rows, self.server.schemas["ObservationNewRequest"] | {"additionalProperties": False}
        )
        unit_ids = {each["observationUnitDbId"] for each in self.server.tables["observationunits"]}
        assert all(
            r["observationUnitDbId"] in unit_ids and r["observationVariableDbId"] in VARIABLES for r in rows
        )
        mishap = self.server.mishaps.pop(0) if self.server.mishaps else None
        if mishap == "crash":
            return self._reply(500, f"The database is down, Bearer {TOKEN}")
        if mishap == "refusal":
            return self._reply(
                200, {"metadata": {"status": [{"messageType": "ERROR", "message": "Too high"}]}}
            )
        stored = self.server.tables["observations"]
        stored += [row | {"observationDbId": str(number)} for number, row in enumerate(rows, len(stored))]
        return None if mishap == "lost reply" else self._reply(200, {"result": {"data": rows}})

    def _reply(self, status, content, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
