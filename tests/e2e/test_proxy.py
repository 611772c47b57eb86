"""Granted hosts, through the proxy. Every server and resolver here is a mock of the test's own."""

import base64
import json
import os
import shutil

import pytest

import island
from sites import CompanyProxy, Site, make_certificate
from world import IS_MAC, PYTHON, lacks

# Each prints a line for each URL, which has "hello" in it if the site answered.
CLIENTS = f"""
for url; do curl -fsS "$url" 2>&1 || :; done >curl &
for url; do git ls-remote "$url" 2>&1 | tail -n 1; done >git &
{PYTHON} -I -c '
import sys, urllib.request
for url in sys.argv[1:]:
    try: print(urllib.request.urlopen(url).read().decode().strip())
    except OSError as error: print(error)' "$@" >python &
node -e '(async () => {{
    const get = url => new Promise((done, fail) => require(url.split(":")[0]).get(url, r => r.on("data", done))
        .on("error", fail));
    for (const way of [url => fetch(url).then(reply => reply.text()), get])
        for (const url of process.argv.slice(1))
            console.log(String(await way(url).catch(error => error.cause ?? error)).trim());
}})()' "$@" >node
wait; cat curl git python node
"""
WAYS = 5
PASSWORD = "made:up/password"
AUTHORIZATION = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()


def through(company, password="made%3Aup%2Fpassword"):
    return f"http://me:{password}@127.0.0.1:{company.port}"


def refusals(job):
    assert all((row["kind"], row["seen_by"]) == ("host", "proxy") for row in job["refusals"])
    return {row["what"]: row["count"] for row in job["refusals"]}


def try_clients(w, certificate, granted, other, *options, env):
    names = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"]
    path = w.env["PATH"] + (":" + os.path.dirname(shutil.which("node")) if IS_MAC else "")
    urls = [f"{scheme}://{host}/" for host in [granted, other] for scheme in ["http", "https"]]
    result = w.atl("run", "-q", "--allow-host", granted, "--mount", certificate.parent, *options, "--",
                   "sh", "-c", CLIENTS, "sh", *urls, env={**dict.fromkeys(names, certificate), "PATH": path, **env})
    said = ["hello" if "hello" in line else "403" if "403" in line else line for line in result.out.splitlines()]
    assert said == ["hello", "hello", "403", "403"] * WAYS, result
    assert refusals(w.atl("show", "--json").job) == {other: 2 * WAYS}


def test_common_programs_reach_the_granted_host_and_no_other(w):
    certificate = make_certificate(w.root / "certificates")
    with Site(certificate) as granted, Site(certificate) as other:
        # With nothing exempt, even loopback goes by the proxy.
        try_clients(w, certificate[0], f"127.0.0.1:{granted.port}", f"127.0.0.1:{other.port}", "--env", "no_proxy=",
                    env={})
        assert granted.visits >= 2 * WAYS and other.visits == 0


def test_they_do_so_through_a_company_proxy(w):
    certificate = make_certificate(w.root / "certificates")
    with Site(certificate) as site, CompanyProxy(site, AUTHORIZATION) as company:
        try_clients(w, certificate[0], "granted.test", "other.test",
                    env={"HTTPS_PROXY": through(company), "http_proxy": through(company)})
        assert {request.headers["Host"].split(":")[0] for request in company.requests} == {"granted.test"}
        assert not any("Proxy-Authorization" in request.headers for request in site.requests)


def test_the_company_password_stays_outside_even_when_that_proxy_repeats_it(w):
    with CompanyProxy(None, AUTHORIZATION) as company:
        url = through(company, "wrong-and-made-up")
        result = w.job("env; curl -si http://granted.test/; curl -si https://granted.test/ || :",
                       "--allow-host", "granted.test", env={"https_proxy": url, "http_proxy": url})
        assert len(company.requests) == 2
    assert result.err.count("502 Bad Gateway") == 2 and "upstream proxy answered 407" in result.err
    everything = result.out + result.err + "".join(path.read_text() for path in w.state.rglob("*.json*"))
    assert "wrong-and-made-up" not in everything
    assert company.requests[0].headers["Proxy-Authorization"].split()[1] not in everything


def test_proxy_settings_that_cannot_be_honoured_are_refused(w):
    options = ["--allow-host", "granted.test"]
    result = w.sh("true", *options, env={"https_proxy": "socks5://me:made-up@127.0.0.1:1"}, code=125)
    assert "https_proxy does not name a proxy" in result.err and "made-up" not in result.err
    assert "cannot be passed" in w.sh("true", *options, "--env", "HTTPS_PROXY=http://127.0.0.1:1", code=125).err


def on_island(w, hosts, *grants):
    """Gives what each host answered, the job, and what the mocks saw."""
    if IS_MAC:
        pytest.skip("only Linux has network namespaces")
    report = w.root / "report"
    options = [word for grant in grants for word in ["--allow-host", f"{grant}:{island.PORT}"]]
    script = "".join(f"curl -s http://{host}:{island.PORT}/\n" for host in hosts)
    result = w.job(script, "-q", *options, wrap=[PYTHON, "-B", island.__file__, report], code=None)
    if result.code == island.UNAVAILABLE:
        lacks("network namespaces")
    assert result.code == 0, result
    return result.err.splitlines(), result.job, json.loads(report.read_text())


def test_a_refused_name_is_never_looked_up(w):
    data = "0123456789abcdef" * 3
    said, job, seen = on_island(w, ["PUBLIC.Granted.test.", "public.other.test", "granted.test", f"{data}.other.test"],
                                "*.granted.test")
    assert seen == {"asked": ["public.granted.test"], "visits": {island.PUBLIC: 1}}
    assert said[0] == "hello" and said[1].endswith("--allow-host public.other.test:8080")
    recorded = ["public.other.test:8080", "granted.test:8080", "*.other.test:8080"]
    assert list(refusals(job)) == recorded
    assert [entry["body"]["what"] for entry in w.entries() if entry["type"] == "job.refusal"] == recorded


def test_a_name_leads_only_to_public_or_granted_addresses(w):
    names = [f"{name}.granted.test" for name in ["loopback", "private", "own", "mixed", "turncoat", "turncoat"]]
    said, job, seen = on_island(w, names, "*.granted.test")
    assert [line == "hello" for line in said] == [False, False, False, True, True, False]
    assert seen["visits"] == {island.PUBLIC: 2}
    assert "private address 10.0.0.2" in said[1] and said[1].endswith("--allow-host 10.0.0.2:8080")
    assert refusals(job) == {"127.0.0.1:8080": 2, "10.0.0.2:8080": 1, "11.0.0.1:8080": 1}

    said, _, seen = on_island(w, names[:3], "*.granted.test", "127.0.0.1", island.PRIVATE, island.OWN)
    assert said == ["hello"] * 3 and seen["visits"] == {"127.0.0.1": 1, island.PRIVATE: 1, island.OWN: 1}
