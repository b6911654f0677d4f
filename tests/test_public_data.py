"""Real data sets, held to figures that were counted without Knotary."""

import pytest

from harness import public_data


def test_northwind(p):
    for path in public_data("northwind/wellformed").iterdir():
        p.write(path.name, path.read_bytes())
    p.model("""
        sources:
          customers: {path: customers.csv, nulls: NULL}
          orders: {path: orders.csv, nulls: NULL}
          lines: order_details.csv
          products: products.csv
        entities:
          Customer: {from: customers, key: customerID}
          Order: {from: orders, key: orderID, types: {orderDate: date, shippedDate: timestamp}}
          Line: {from: lines, key: [orderID, productID], types: {unitPrice: float, quantity: integer, discount: float}}
          Product: {from: products, key: productID}
        relationships:
          PLACED: {from: Customer, to: Order.customerID}
          HAS: {through: Line, from: {entity: Order, via: orderID}, to: {entity: Product, via: productID}}
    """)
    built = p.build()
    assert (built["edges"], built["unmatched"]["PLACED"]) == ({"PLACED": 830, "HAS": 2155}, {"from": 2, "to": 0})
    assert p.one("MATCH (o:`Order`) WHERE o.shippedDate IS NULL RETURN count(*)") == 21
    revenue = p.one("MATCH ()-[l:HAS]->() RETURN sum(l.unitPrice * l.quantity * (1 - l.discount))")
    assert revenue == pytest.approx(1265793.0395)
