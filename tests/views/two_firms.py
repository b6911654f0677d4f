"""Generates three nights of a made-up firm, twice: with all that the view `north` hides, and with none of it."""

import json
import random

from deciding import decide

MODEL = """
sources:
  {pay: pay.csv, staff: staff.csv, shops: shops.csv, depots: depots.jsonl, billing: billing.csv, crm: crm.csv,
   credit: credit.csv, sales: sales.csv, visits: visits.csv, topics: topics.csv, cases: cases.csv,
   open: 'open/*', HR_SOURCE}
entities:
  Employee:
    key: id
    name: name
    types: {salary: integer}
    imports: [{from: pay, mode: update, compute: {band: "salary // 10000"}}, {from: staff, mode: merge}]
  Shop:
    {from: shops, key: id, name: name, mode: merge, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Depot: {from: depots, key: id, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Customer: {key: id, name: name, imports: [{from: credit}, {from: billing}, {from: crm}], same: {by: email}}
  Sale: {from: sales, key: id, mode: merge, types: {units: integer}}
  Visit: {from: visits, mode: merge}
  Topic: {from: topics, key: id, name: name, taxonomy: {parent: parent, keywords: words}}
  Case: {from: cases, key: id, name: name}
relationships:
  RUNS: {from: Employee, to: Shop.manager}
  AUDITS: {from: Employee, to: Shop.auditor}
  SUPPLIED_BY: {from: Shop, to: Depot, nearest: 1}
  BOUGHT_AT: {through: Sale, from: {entity: Customer, via: customer}, to: {entity: Shop, via: shop}}
  VISITED: {from: Visit.shop, to: Shop}
  CONCERNS: {from: Case.employee, to: Employee}
extraction:
  documents: [open, HR_NAME]
  dictionaries: [Employee, Shop, Customer, Case]
  identify: {Person.email: Employee.email}
views:
  north:
    entities:
      Employee: {hide: [salary, band, home], where: "site = 'N'"}
      Shop: {hide: [auditor], where: "region = 'N'"}
      Depot: {where: "open = 'yes'"}
      Customer: {properties: [name, email]}
      Sale: {hide: [margin], where: "kind = 'retail'"}
      Visit: {hide: [note]}
      Topic:
    documents: [open]
"""
# Every hidden text has this word.
SECRET = "quill"
SALARY = 91777
NAMES = ["Omar Reed", "Lena Falk", "Tomas Berg", "Aiko Mori"]
SHOPS = ["Blue Heron", "Red Kite", "Grey Seal", "Old Otter"]
INES = "Ines Varga <ines@harbour.example>"
KARL = "Karl Moss <karl@harbour.example>"


def mail(number, sender, body, to="Omar Reed <e0@firm.example>", more=""):
    return (
        f"Message-ID: <m{number}@harbour.example>\nFrom: {sender}\nTo: {to}\n{more}Subject: Note {number}\n"
        f"Date: Mon, {number % 28 + 1} Mar 2026 09:00:00 +0000\n\n{body}\n"
    )


class Firm:
    def __init__(self, project, seed, *, hiding):
        self._project, self._seed, self._hiding = project, seed, hiding
        project.model(MODEL.replace("HR_SOURCE", "hr: 'hr/*'" * hiding).replace("HR_NAME", "hr" * hiding))

    def build_night(self, night):
        """What is shown is drawn from one generator, and what is hidden from another."""
        self._shown, self._hidden = (random.Random(f"{self._seed} {night} {part}") for part in ("shown", "hidden"))
        self._write_tables(night)
        self._write_documents(night)
        if night == 2:
            reason = f"{SECRET} asked" if self._hiding else "asked"
            decide(self._project, "correct", "Employee", "E1", reason=reason, job="buyer")
            decide(self._project, "merge", "Person", "i.varga@home.example", "ines@harbour.example", reason=reason)
            if self._hiding:
                decide(self._project, "correct", "Employee", "E1", home=self._secret())
                decide(self._project, "correct", "Shop", "X1", name=self._secret())
                decide(self._project, "merge", "Person", "ines@harbour.example", f"{SECRET}@harbour.example")
        return self._project.build(force=True)

    def _secret(self):
        return f"{SECRET}{self._hidden.randrange(3)}" if self._hiding else ""

    def _table(self, name, header, shown, hidden=()):
        rows = list(shown)
        for row in hidden if self._hiding else ():
            rows.insert(self._hidden.randrange(len(rows) + 1), row)
        self._project.write(f"{name}.csv", "\n".join([header, *rows, ""]))

    def _write_tables(self, night):
        pick, secret = self._shown, self._secret
        salaries = (SALARY + night * (n % 2) if self._hiding else "" for n in range(4))
        self._table("pay", "id,salary", (f"E{n},{salary}" for n, salary in enumerate(salaries)), [f"X0,{SALARY}"])
        self._table(
            "staff",
            "id,name,email,job,site,home",
            (
                f"E{n},{name},e{n}@firm.example,{pick.choice(['clerk', 'cook'])},N,{secret()}"
                for n, name in enumerate(NAMES)
            ),
            # A namesake, and someone whose address and name the open mail has.
            [f"X0,Omar Reed,x0@firm.example,{secret()},S,", f"X1,Ines Varga,karl@harbour.example,{secret()},,"],
        )
        shops = [f"S{n},{name},N,E{pick.randrange(4)},{'E0' * self._hiding},{50 + n},1" for n, name in enumerate(SHOPS)]
        # S8 comes into the view on the second night, and S9 leaves it then. X2 is removed while it is hidden.
        entering, leaving = (
            ("S8,New Wren,N,E1,,58,1", f"S8,{secret()},S,E2,,58,1"),
            ("S9,Last Lark,N,E1,,59,1", f"S9,{secret()},S,E1,,59,1"),
        )
        others = [
            f"X1,{secret()},S,E0,,50,1.1",
            "X3,Blue Heron,,E1,,50,1",
            *[f"X2,{secret()},S,E0,,51,1"] * (night == 1),
        ]
        shown, hidden = (leaving[0], entering[1]) if night == 1 else (entering[0], leaving[1])
        self._table("shops", "id,name,region,manager,auditor,lat,lon", [*shops, shown], [*others, hidden])
        depots = [{"id": f"D{n}", "open": "yes", "lat": 40 + 25 * n, "lon": 1} for n in range(2)]
        depots += [{"id": "X0", "open": "no", "lat": 51, "lon": 1, f"{SECRET}_claim": "1"}] * self._hiding
        self._project.write("depots.jsonl", "\n".join(map(json.dumps, depots)))
        # The keys of joined nodes are first read from a file that gives the view no value.
        self._table("credit", "id,rating", [], [f"{key},{secret()}" for key in ("B1", "C1")])
        self._table(
            "billing", "id,name,email,rating", (f"B{n},Buyer {n} Ltd,c{n}@buyer.example,{secret()}" for n in range(3))
        )
        self._table(
            "crm", "id,name,email,rating", (f"C{n},Client {n} Ltd,c{n}@buyer.example,{secret()}" for n in (1, 2, 3))
        )
        self._table(
            "sales",
            "id,customer,shop,units,kind,margin",
            (
                f"T{n},{['B0', 'B1', 'C1', 'C3'][n % 4]},S{n % 3},{pick.randrange(2)},retail,{secret()}"
                for n in range(9)
            ),
            [f"X0,B0,S0,{night},trade,{secret()}", f"X1,C1,X1,7,retail,{secret()}"],
        )
        self._table("visits", "day,shop,note", (f"{pick.randrange(2)},S{n % 2},{secret()}" for n in range(6)))
        self._table("topics", "id,name,parent,words", ["P0,Trade,,", "P1,Deliveries,P0,pallet|delivery"])
        self._table("cases", "id,name,employee", [], [f"X0,{SECRET} inquiry,E0", "X1,Oban Harbour,E1"])

    def _write_documents(self, night):
        write, name, shop = self._project.write, self._shown.choice(NAMES), self._shown.choice(SHOPS)
        first = "Omar Reed opens Blue Heron. Ask Mr Paul Winter at OPG about the pallet for Oban Harbour."
        blind = f"Bcc: Paul Winter <{SECRET}@pilots.example>, Lena Falk <e1@firm.example>\n"
        blind = blind if self._hiding else "X-Keeps-The-Lines: equal\n"
        write("open/1.eml", mail(1, INES, first, more=blind))
        write("open/draft.eml", mail(3, INES, "Paul has a pallet.", more=blind).partition("\n")[2])
        write("open/2.eml", mail(2, "Ines Varga <i.varga@home.example>", "Client 1 Ltd wants a delivery.", KARL))
        write(
            f"open/n{night}.eml",
            mail(10 + night, INES, f"{name} brings a pallet to {shop}.", more="In-Reply-To: <m40@harbour.example>\n"),
        )
        write(
            "open/rota.txt", f"Rota\n\n{name} has week {min(night, 2)} at {shop}.\n" if night < 3 else "Rota\n\nNone.\n"
        )
        if self._hiding:
            # A fuller copy of an open mail, a short name's definition, a namesake's address, and a signature.
            write("hr/1.eml", mail(1, INES, f"{first} And {SECRET}.", more=f"Bcc: {SECRET}@harbour.example\n"))
            write(
                "hr/2.eml", mail(40, "Paul Winter <pw@pilots.example>", f"The Oban Pilots Guild (OPG) has a {SECRET}.")
            )
            signed = f"Omar Reed lost a pallet, a pallet, {SECRET}.\n\nRegards,\nInes Varga\nDirector\n+44 20 7946 0001"
            write(f"hr/n{night}.eml", mail(50 + night, INES, signed))
            write("hr/rota.txt", f"Rota {SECRET} {night}\n")
