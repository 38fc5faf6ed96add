"""boto3's adaptive retry mode against a server on loopback. Usage: boto.py URL CALLS THREADS"""

import os
import sys
import threading
from collections.abc import Iterator

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import botocore.config
import botocore.session


def main(url: str, calls: int, threads: int) -> None:
    session = botocore.session.get_session()
    session.set_credentials("made-up", "made-up")
    settings = botocore.config.Config(
        region_name="us-east-1",
        max_pool_connections=threads,
        retries={"mode": "adaptive", "total_max_attempts": 1000},
    )
    client = session.create_client("dynamodb", endpoint_url=url, config=settings)
    work: Iterator[int] = iter(range(calls))

    def send_all() -> None:
        for _ in work:
            client.describe_limits()

    for _ in range(threads):
        threading.Thread(target=send_all).start()


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
