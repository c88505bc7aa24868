"""An operator on kopf. For each Beacon it creates a Job and a CronJob of its own image."""

import os
import ssl
from pathlib import Path

import aiohttp
import kopf

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def job_for(code):
    container = {"name": "light", "image": os.environ["AGENT_IMAGE"], "command": ["python3", "-c", code]}
    return {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}


@kopf.on.create("lights.example", "v1", "beacons")
async def light(name, namespace, **_):
    yearly = {"schedule": "@yearly", "jobTemplate": {"spec": job_for("import decimal")}}
    specs = {"jobs": job_for("import json"), "cronjobs": yearly}
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    trusted = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        for resource, spec in specs.items():
            url = f"https://kubernetes.default.svc/apis/batch/v1/namespaces/{namespace}/{resource}"
            await session.post(url, json={"metadata": {"name": name}, "spec": spec}, ssl=trusted)
