"""An operator on kopf. For each Beacon it creates a Job of its own image."""

import os
import ssl
from pathlib import Path

import aiohttp
import kopf

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@kopf.on.create("lights.example", "v1", "beacons")
async def light(name, namespace, **_):
    container = {"name": "light", "image": os.environ["AGENT_IMAGE"], "command": ["python3", "-c", "import json"]}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }
    kopf.adopt(job)
    url = f"https://kubernetes.default.svc/apis/batch/v1/namespaces/{namespace}/jobs"
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    trusted = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        await session.post(url, json=job, ssl=trusted)
