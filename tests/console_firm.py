"""A made-up firm with what strains a console: many edges, namesakes, places and entities, and wide rows."""

import http.server
import json
import secrets
import threading
from urllib.parse import urlencode

from console_harness import Up
from knotary.access.keys import Role

MODEL = """\
name: firm
sources:
  customers: customers.csv
  shop: shop.csv
  sites: sites.csv
  sales: sales.csv
  products: products.csv
  lines: lines.csv
  buoys: buoys.csv
  mail: mail/*
entities:
  Customer: {key: id, name: name, imports: [{from: shop}, {from: customers}], same: [{by: vat}]}
  Site: {from: sites, key: id, name: town, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Sale: {from: sales, key: id, mode: merge}
  Product: {from: products, key: id, name: name, types: {price: 'decimal(8,2)'}, max_rejects: 1}
  Line: {from: lines, key: [sale, product], types: {quantity: integer}}
  Buoy: {from: buoys, key: id, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Depot: {from: sites, key: id}
  Harbour: {from: sites, key: id}
  Warehouse: {from: sites, key: id}
relationships:
  PLACED: {from: Customer, to: Sale.customer}
  TRADES_AT: {from: Customer.site, to: Site}
  INCLUDES: {through: Line, from: {entity: Sale, via: sale}, to: {entity: Product, via: product}}
  SHIPS_FROM: {from: Depot, to: Harbour}
  STOCKED_BY: {from: Depot, to: Warehouse}
  SERVES: {from: Depot, to: Site}
extraction: {documents: [mail], dictionaries: [Product]}
views:
  floor: {entities: {Product: {hide: [price]}}}
workflows:
  leap: {cron: '0 2 29 2 *', retries: 2, cards: [{entity: Site, clear_staging: true}]}
"""
LONG_TEXT = "It is a pump for boats, and for cellars that flood. " * 12
MAIL = """\
From: Gesa Morgen <gesa@pumpen.example>
To: help@firm.example
Subject: Recall
Date: Mon, 4 May 2026 09:00:00 +0000
Message-ID: <recall@pumpen.example>

Hello,

Every Seawolf made in March is leaking at the seal.
"""


class Firm(Up):
    def write_sources(self):
        self.write("knotary.yaml", MODEL)
        namesakes = "".join(f"N{n:02},Ann Lee,,\n" for n in range(35))
        self.write("customers.csv", f"id,name,site,vat\nC1,Brine Works,S1,GB1\n{namesakes}")
        self.write("shop.csv", "id,name,vat\nW1,Brine Ltd,GB1\n")
        self.write("sites.csv", "id,town,lat,lon\nS1,Hull,53.74,-0.33\nS2,Kingston,53.74,-0.33\nS3,Oban,56.41,-5.47\n")
        self.write("sales.csv", "id,customer\n" + "".join(f"O{n:03},C1\n" for n in range(600)))
        self.write_products("old")
        self.write("lines.csv", "sale,product,quantity\nO000,P1,7\nO999,P9,1\n")
        self.write("buoys.csv", "id,lat,lon\n" + "".join(f"B{n},{n % 26 * 2},{n // 26 * 5}\n" for n in range(520)))
        self.write("mail/recall.eml", MAIL)

    def write_products(self, word):
        row = f"P1;Seawolf;1.249,50;{LONG_TEXT}{word};" + ";".join([word] * 8)
        self.write("products.csv", f"id;name;price;about;a;b;c;d;e;f;g;h\n{row}\nP2;Otter;dear{';' * 9}\n")

    def up(self):
        self.hook = Hook()
        self._exit.callback(self.hook.close)
        super().up({"KNOTARY_WEBHOOK_URL": self.hook.url, "KNOTARY_STILL_MS": "0"})

    def at(self, path, role="builder", view="", **query):
        """A link that opens a page as the holder of a new token."""
        token = self.keys.issue(f"{role}-{secrets.token_hex(3)}", Role(role), view)
        return f"{self.url}{path}{'?' if query else ''}{urlencode(query, doseq=True)}#token={token}"

    def at_node(self, *node, role="builder", **query):
        return self.at("/explore", role, open=json.dumps(node), node=json.dumps(node), **query)


class Hook(http.server.HTTPServer):
    """Keeps what is posted to it."""

    def __init__(self):
        calls = self.calls = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
