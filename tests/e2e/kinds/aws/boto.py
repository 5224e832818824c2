"""Makes the boto3 call that each line of input names, and prints a line with its result."""

import functools
import json
import sys

import boto3
from botocore.exceptions import ClientError

client = functools.cache(boto3.client)

for line in sys.stdin:
    service, operation, params = json.loads(line)
    try:
        result = getattr(client(service), operation)(**params)
    except ClientError as error:
        result = error.response
    print(json.dumps(result, default=str), flush=True)
