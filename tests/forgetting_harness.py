"""A small shop with a customer to forget."""

from harness import eventually
from knotary.cli.follow import follow
from knotary.cli.receipts import receipt_json
from knotary.operations.erasing.on_one_machine import discarded_streams
from knotary.runtime.rpc.channel import calling
from knotary.v1.build_pb2 import Job
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.forget_pb2 import GetReceiptRequest, StartForgetRequest
from screening_harness import holders

SHOP = """
sources: {customers: customers.csv, sales: sales.csv}
entities:
  Customer: {from: customers, key: id, name: name}
  Sale: {from: sales, key: id}
relationships:
  PLACED: {from: Customer, to: Sale.customer}
"""
MARKS = ("ZQ7781", "Quillfeather", "Netherwallop", "Upperwallop")
FORGET = ("forget", "Customer", "ZQ7781", "--reason", "request 114", "--yes")


def two_nights(p):
    p.model(SHOP)
    p.write("sales.csv", "id,customer\nS1,ZQ7781\nS2,C2\n")
    for town in ("Netherwallop", "Upperwallop"):
        p.write("customers.csv", f"id,name,town\nZQ7781,Wilhelmina Quillfeather,{town}\nC2,Omar Reed,Derby\n")
        p.build()


def forget(p, entity="", *key, reason="request 114", **asked):
    """Returns the receipt."""
    builds = BuildServiceStub(p.session.channel)
    with calling("graph"):
        job = builds.StartForget(StartForgetRequest(entity=entity, key=key, reason=reason, **asked)).job
        follow(p.session, Job(id=job))
        return receipt_json(builds.GetReceipt(GetReceiptRequest(job=job)).receipt)


def traces(folder, marks=MARKS):
    """Each mark that a folder still has, with the files that have it."""
    eventually(lambda: not discarded_streams(folder))
    return {mark: found for mark in marks if (found := holders(folder, mark))}
