"""Makes the archives that `transom check` reads. Members map a name to bytes, or to a link's target."""

import hashlib
import io
import json
import tarfile
import zipfile


def tar(members, compression=""):
    with io.BytesIO() as output:
        with tarfile.open(fileobj=output, mode=f"w:{compression}") as archive:
            for name, content in members.items():
                info = tarfile.TarInfo(name)
                if isinstance(content, str):
                    info.type, info.linkname = tarfile.SYMTYPE, content
                    archive.addfile(info)
                else:
                    info.size = len(content)
                    archive.addfile(info, io.BytesIO(content))
        return output.getvalue()


def wheel(members, method=zipfile.ZIP_DEFLATED):
    with io.BytesIO() as output:
        with zipfile.ZipFile(output, "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return output.getvalue()


def zstd(data):
    """A frame of uncompressed blocks, which any decoder must accept."""
    size = 1 << 17
    frame = b"\x28\xb5\x2f\xfd\x00\x58"
    for start in range(0, len(data), size):
        block = data[start : start + size]
        frame += (len(block) << 3 | (start + size >= len(data))).to_bytes(3, "little") + block
    return frame


def conda(members):
    return wheel({"metadata.json": b"{}", "pkg-a-1-0.tar.zst": zstd(tar(members))}, zipfile.ZIP_STORED)


def docker_image(*layers):
    """Named in reverse, since only the manifest gives their order."""
    names = [f"{len(layers) - index}/layer.tar" for index in range(len(layers))]
    manifest = json.dumps([{"Config": "config.json", "Layers": names}]).encode()
    return tar({**dict(sorted(zip(names, map(tar, layers), strict=True))), "manifest.json": manifest})


def oci_layout(*layers):
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(content):
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"digest": f"sha256:{digest}", "size": len(content)}

    image = blob(json.dumps({"layers": [blob(tar(layer, "gz")) for layer in layers]}).encode())
    absent = {"digest": "sha256:0", "platform": {"architecture": "arm64"}}
    index = {"manifests": [absent, {**image, "platform": {"architecture": "amd64"}}]}
    files["index.json"] = json.dumps({"manifests": [blob(json.dumps(index).encode())]}).encode()
    return files
