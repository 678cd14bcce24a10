"""`transom check`, `precompile`, `cache`, `cdi` and the documents, as a user meets them."""

import gzip
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import archives

BUILD, COMPILER, CUDA, CMAKE = (Path(sys.argv.pop(1)) for _ in range(4))
TRANSOM = BUILD / "bin/transom"
GOOD = BUILD / "tests/programs/vector_add-13-static"
ONLY_SASS = BUILD / "tests/programs/only_sass-13-shared"
SASS_FATBIN = BUILD / "tests/image/sass.fatbin"
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
UNSUPPORTED = ".entry hopper_only() { wgmma.fence.sync.aligned; ret; }\n"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200, **options)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space ")))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def link(self, name, source, *options):
        """Compiles C; a name with .so in it gives a library."""
        path = self.write(name, "")
        kind = ["-shared", "-fPIC", f"-Wl,-soname,{path.name}"] if ".so" in name else []
        command = (COMPILER, "-Wl,--no-as-needed", *kind, "-xc", "-", "-xnone", *options, "-o", path)
        result = run(*command, input=source)
        self.assertEqual(result.returncode, 0, result.stderr)
        return path

    def with_sass(self, name):
        section = f'.pushsection .nv_fatbin, \\"a\\"; .incbin \\"{SASS_FATBIN}\\"; .popsection'
        return self.link(name, f'asm("{section}");')

    def check(self, status, *arguments):
        """Returns the first input's findings, by severity and kind."""
        result = run("sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh", TRANSOM, "check", "--json", *arguments)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.report = json.loads(result.stdout)["inputs"][0]
        self.assertTrue(all(finding["remedy"] for finding in self.report["findings"]))
        return {f"{each['severity']} {each['kind']}": each for each in self.report["findings"]}


class Files(Case):
    def test_a_good_program_will_run_and_its_blind_spots_are_named(self):
        findings = self.check(0, GOOD)
        self.assertEqual((self.report["kernels"], list(findings)), (1, ["note unseen"]))
        self.assertIn("dlopen", findings["note unseen"]["message"])
        self.assertIn("will run on gfx942 (1 kernel", run(TRANSOM, "check", "--gpu", "gfx942", GOOD).stdout)
        self.assertIn("no CUDA code", run(TRANSOM, "check", shutil.which("sh")).stdout)

    def test_kernels_without_ptx_are_named(self):
        finding = self.check(1, SASS_FATBIN)["error no_ptx"]
        self.assertEqual(finding["names"], ["store_one"])
        self.assertIn("code=compute_80", finding["remedy"])
        self.check(1, ONLY_SASS)

    def test_each_fault_of_ptx_has_its_kind(self):
        for ptx, kind, words in (
            (
                UNSUPPORTED + ".entry fine() { ret; }",
                "unsupported_instruction",
                r"wgmma.fence.*\['hopper_only'\]",
            ),
            (".entry k() { ret }", "invalid_ptx", "line 4, column 18"),
            (".extern .func f(); .entry k() { call f; }", "unresolved_symbol", "'f'"),
            (".entry k(.param .b8 a[40000]) {}", "limit", "32764"),
            (".entry k() .reqntid 64, 64 {}", "limit", "1024"),
            (".entry k() " + "{" * 100000 + "}" * 100000, "limit", "256"),
        ):
            self.assertRegex(str(self.check(1, self.write("k.ptx", HEADER + ptx))[f"error {kind}"]), words)
        large = HEADER + ".entry k() { .shared .b8 a[70000]; st.shared.u8 [a], 1; }"
        self.assertEqual(self.check(0, self.write("k.ptx", large))["warning limit"]["names"], ["k"])

    def test_ptx_gives_the_same_code_however_it_was_saved(self):
        clean = HEADER + ".entry k(.param .u64 p) {\n.reg .b64 a;\nld.param.u64 a, [p];\nst.u32 [a], 7;\n}\n"
        listings = set()
        for text in (clean, "\ufeff// caf\u00e9\r\n" + clean.replace("\n", "\r\n").rstrip()):
            self.check(0, self.write("kernel", text))
            listings.add(
                run(TRANSOM, "compile", self.folder / "kernel", "--gpu", "gfx1100", "--emit", "asm").stdout
            )
        (listing,) = listings
        self.assertIn("_store_", listing)

    def test_entries_that_were_compressed_together_are_cached_apart(self):
        fatbin, cache = BUILD / "tests/image/grouped.fatbin", self.folder / "cache"
        counts = []
        for capability in ("7.5", "8.9", "8.6"):
            options = ("--gpu", "gfx1100", "--cache-dir", cache, "--compute-capability", capability)
            self.assertEqual(run(TRANSOM, "precompile", *options, fatbin).returncode, 0)
            counts.append(sum(path.is_file() for path in cache.rglob("*")))
        self.assertLess(counts[0], counts[1])
        self.assertEqual(counts[1], counts[2])

    def test_dependencies_are_followed_as_the_loader_would(self):
        deep = self.with_sass("private/libdeep.so")
        middle = self.link("private/libmiddle.so", "", deep)
        for tags, status, kind in (("disable", 1, "error no_ptx"), ("enable", 1, "error missing_library")):
            path = f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/../private"
            self.assertIn(kind, self.check(status, self.link("bin/app", "int main() {}", middle, path)))

    def test_functions_and_libraries_that_transom_lacks(self):
        names = ("cudaMalloc", "cudaGraphicsMapResources", "cudaNewInCuda99")
        theirs = self.link("libcudart.so.13", "".join(f"void {name}() {{}}" for name in names))
        others = [self.link(name, "") for name in ("libcutensor.so.2", "libnvrtc.so.99")]
        source = "".join(f"void {name}();" for name in names) + f"int main() {{ {'();'.join(names)}(); }}"
        findings = self.check(1, self.link("app", source, theirs, *others, "-Wl,-rpath,$ORIGIN"))
        self.assertEqual(findings["error unsupported_function"]["names"], ["cudaGraphicsMapResources"])
        self.assertEqual(findings["error missing_function"]["names"], ["cudaNewInCuda99"])
        self.assertIn("libcutensor.so.2", findings["error unsupported_library"]["message"])
        self.assertIn("run-time compilation", findings["note unseen"]["message"])
        self.assertNotIn("error missing_library", findings)
        others[1].unlink()
        self.assertIn("libnvrtc", self.check(1, self.folder / "app")["error missing_library"]["message"])
        sonames = ["libcublas.so.11", "libcudart.so.11.0", "libcufft.so.10"]
        self.check(0, self.link("app", "int main() {}", *(self.link(name, "") for name in sonames)))
        self.assertEqual(self.report["replaced_libraries"], sonames)
        old = self.link("app", "int main() {}", self.link("libcudart.so.10.2", ""))
        self.assertIn("libcudart.so.12", self.check(1, old)["error unsupported_library"]["message"])

    def test_a_static_maths_library_is_not_replaced(self):
        fatbin = BUILD / "tests/image/zstd.fatbin"
        kernels = f'asm(".pushsection .nv_fatbin, \\"a\\"; .incbin \\"{fatbin}\\"; .popsection");'
        copy = kernels + "void cufftPlanMany() {}"
        finding = self.check(1, self.link("libapp.so", copy))["error unsupported_library"]
        self.assertIn("libcufft is linked statically", finding["message"])
        self.assertIn("LD_PRELOAD", finding["remedy"])
        finding = self.check(1, self.link("app", copy + "int main() {}"))["error unsupported_library"]
        self.assertNotIn("LD_PRELOAD", finding["remedy"])
        self.check(0, self.link("libapp.so", kernels + "void cufftSafeCall() {}"))
        forwarder = '#include <dlfcn.h>\nvoid cufftPlanMany() { dlopen("libcufft.so.12", RTLD_NOW); }'
        self.check(0, self.link("libapp.so", f"{kernels}\n{forwarder}"))

    def test_calls_into_a_static_runtime_are_seen(self):
        source = "void cudaGraphicsMapResources(); int main() { cudaGraphicsMapResources(); }"
        program = self.link("app", source, CUDA / "libcudart_static.a", "-ldl", "-lrt", "-pthread")
        self.assertEqual(
            self.check(1, program)["error unsupported_function"]["names"], ["cudaGraphicsMapResources"]
        )

    def test_unreadable_input_is_not_a_verdict(self):
        whole = archives.tar({"app": GOOD.read_bytes()}, "gz")
        for content in (
            b"",
            b"#!/bin/sh",
            b"\0" * 99,
            GOOD.read_bytes()[:5000],
            whole[: len(whole) // 2],
            b"PK\3\4",
        ):
            self.assertIn("error unreadable", self.check(2, self.write("input", content)))
        for path in (self.folder / "missing", "/dev/null"):
            self.check(2, path, GOOD)


class Containers(Case):
    def setUp(self):
        super().setUp()
        self.bad, self.good = SASS_FATBIN.read_bytes(), (BUILD / "tests/image/zstd.fatbin").read_bytes()

    def test_each_kind_of_package_is_looked_into(self):
        makers = [
            archives.wheel,
            archives.conda,
            lambda files: archives.tar({"a.whl": archives.wheel(files)}),
        ]
        makers += [lambda files, kind=kind: archives.tar(files, kind) for kind in ("gz", "bz2", "xz")]
        for make in makers:
            self.check(
                0, self.write("package", make({"lib/a": self.good, "notes.gz": gzip.compress(b"text")}))
            )
            self.assertEqual(self.report["kernels"], 1)
            findings = self.check(
                1, self.write("package", make({"lib/a": self.good, "lib/caf\u00e9": self.bad}))
            )
            self.assertRegex(findings["error no_ptx"]["files"][0], "package!/.*lib/caf\u00e9$")
        self.assertIn("error no_ptx", self.check(1, self.folder))

    def test_a_package_may_leave_its_dependencies_to_others(self):
        needed = self.link("libneeded.so", "")
        package = self.write("a.whl", archives.wheel({"a.so": self.link("a.so", "", needed).read_bytes()}))
        self.assertIn("warning missing_library", self.check(0, package))
        other = self.write("b.whl", archives.wheel({"b/libneeded.so": needed.read_bytes()}))
        self.assertEqual(self.check(0, package, other), {})

    def test_an_image_is_its_layers_in_order(self):
        base = {"opt/a": self.bad, "opt/b": self.good}
        for layers, status, kernels in (
            ([base], 1, 1),
            ([base, {"opt/a": self.good}], 0, 2),
            ([{"opt/a": self.good}, base], 1, 1),
            ([base, {"opt/.wh.a": b""}], 0, 1),
            ([base, {"opt/.wh..wh..opq": b"", "opt/c": self.good}], 0, 1),
            ([base, {"opt": b"now a file"}], 0, 0),
        ):
            layout = archives.oci_layout(*layers)
            for image in (archives.docker_image(*layers), archives.tar(layout)):
                self.check(status, self.write("image.tar", image))
                self.assertEqual(self.report["kernels"], kernels)
        for name, content in archives.oci_layout(base, {"opt/.wh.a": b""}).items():
            self.write(f"layout/{name}", content)
        self.check(0, self.folder / "layout")

    def test_an_image_has_only_its_own_libraries(self):
        needed = self.link("libneeded.so", "", "-nostdlib")
        runtime = self.link("libcudart.so.13", "", "-nostdlib")
        program = self.link("app", "void _start() {}", "-nostdlib", needed, runtime).read_bytes()
        files = {"app": program, "lib": "usr/lib", "usr/lib/libcudart.so.13": self.bad}
        self.assertIn(
            "warning missing_library", self.check(0, self.write("a.tar", archives.docker_image(files)))
        )
        files["usr/lib/libc.so.6"] = b""
        for target, status in ((str(needed), 1), ("libneeded.so", 1), ("../../opt/real", 0)):
            image = archives.docker_image(
                {**files, "usr/lib/libneeded.so": target, "opt/real": needed.read_bytes()}
            )
            self.check(status, self.write("image.tar", image))

    def test_nothing_leaves_an_archive(self):
        outside = self.folder / "outside"
        names = (str(outside), "../outside", "link/outside")
        archive = self.write(
            "in/a.tar", archives.tar({"link": str(self.folder), **dict.fromkeys(names, self.good)})
        )
        self.assertEqual(run(TRANSOM, "check", archive, cwd=archive.parent).returncode, 0)
        self.assertEqual(sorted(path.name for path in self.folder.rglob("*")), ["a.tar", "in"])

    def test_input_past_the_limits_is_refused(self):
        nested = self.good
        for _ in range(9):
            nested = archives.wheel({"a.zip": nested})
        huge = tarfile.TarInfo("huge")
        huge.size = 1 << 32
        claiming = bytearray(self.good)
        entry = 16
        while entry < len(claiming):
            struct.pack_into("<Q", claiming, entry + 56, 1 << 40)
            entry += sum(struct.unpack_from("<IQ", claiming, entry + 4))
        for content, words in (
            (nested, "more than 8 deep"),
            (gzip.compress(huge.tobuf() + bytes(1 << 20)), "200 times"),
            (archives.tar({"a" * 5000: b""}), "4096"),
            (claiming, "limit"),
        ):
            findings = self.check(2, "--cache-dir", self.folder, self.write("input", content))
            self.assertIn(words, findings["error unreadable"]["message"])

    def test_names_stay_text(self):
        name = b'\x1b[2J<b>&"]]>\xc2\x9b\xff\xef\xbf\xbf\xe2\x80\xae\n'
        (self.folder / os.fsdecode(name)).write_bytes(self.bad.replace(b"store_one", b"\x1b]0;<a>\x07\xff"))
        shown = r'\x1b[2J<b>&"]]>\xc2\x9b\xff\xef\xbf\xbf\xe2\x80\xae\x0a'
        self.assertTrue(self.check(1, self.folder)["error no_ptx"]["files"][0].endswith(shown))
        self.assertRegex(run(TRANSOM, "check", self.folder).stdout, r"\A[ -~\n]*\Z")
        suites = ElementTree.fromstring(run(TRANSOM, "check", "--junit", "-", self.folder, GOOD).stdout)
        self.assertEqual([suite.get("failures") for suite in suites], ["1", "0"])
        self.assertIn(shown, suites.find(".//failure").text)


class Cache(Case):
    def transom(self, command, *arguments):
        return run(TRANSOM, command, "--cache-dir", self.folder / "cache", *arguments)

    def test_a_precompiled_program_compiles_nothing(self):
        self.assertEqual(self.transom("precompile", "--gpu", "gfx942", GOOD).returncode, 0)
        filled = self.transom("cache").stdout
        result = self.transom("run", "--emulate", "gfx942", "--log", "info", "--", GOOD)
        self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""))
        self.assertEqual(self.transom("cache").stdout, filled)
        self.assertRegex(self.transom("cache", "clear").stdout, "Removed [1-9]")
        self.assertIn("(0 entries", self.transom("cache", "show").stdout)

    def test_one_bad_kernel_spares_the_rest_and_a_terminal_gets_a_bar(self):
        ptx = self.write("k.ptx", HEADER + UNSUPPORTED + ".entry fine() { ret; }")
        ours, theirs = pty.openpty()
        command = (TRANSOM, "precompile", "--gpu", "gfx1100", ptx)
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True, timeout=200)
        self.assertEqual((result.returncode, result.stdout[:15]), (1, "Compiled 2 of 3"))
        self.assertRegex(os.read(ours, 9999).decode(), r"(?s)\[#{30}\] 3/3.*hopper_only")
        self.assertEqual(run(*command, "--kernel", "fine").returncode, 0)
        self.assertEqual(run(*command, "--kernel", "absent").returncode, 2)
        self.assertEqual(run(*command, "--cache-dir", ptx / "cache").returncode, 2)


class Deployment(Case):
    def test_an_installed_tree_can_be_moved_and_needs_no_toolchain(self):
        installed = run(CMAKE, "--install", BUILD, "--prefix", self.folder / "first")
        self.assertEqual(installed.returncode, 0, installed.stderr)
        self.assertNotIn("Warning", installed.stderr)
        tree = (self.folder / "first").rename(self.folder / "second")
        if (tree / "lib/transom/rocm").is_symlink():
            self.skipTest("this build uses the system's ROCm")
        package = self.write("a.whl", archives.wheel({"app": GOOD.read_bytes()}))
        variables = {"TRANSOM_CACHE_DIR": self.folder / "cache", "TRANSOM_EMULATE": "gfx1100"}
        tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": self.folder / "loader"}
        self.assertEqual(
            run(tree / "bin/transom", "precompile", package, env=variables | tracing).returncode, 0
        )
        log = "".join(file.read_text() for file in self.folder.glob("loader.*"))
        loaded = "\n".join(re.findall(r"calling init: (.*)", log))
        self.assertRegex(loaded, "second/.*comgr")
        for path in loaded.splitlines():
            self.assertRegex(path, r"/second/|/(ld-linux|lib(c|m|dl|rt|pthread)\.so)")
        result = run(tree / "bin/transom", "run", "--", GOOD, env=variables)
        self.assertEqual((result.stdout, result.stderr), ("PASS\n", ""))
        for path in (
            "man/man1/transom.1",
            "doc/transom/licences/README",
            "bash-completion/completions/transom",
        ):
            self.assertGreater((tree / "share" / path).stat().st_size, 500)

    def test_cdi_names_each_gpu_and_paths_in_the_container(self):
        for node, minor in enumerate((0, 129, 128)):
            self.write(
                f"sys/class/kfd/kfd/topology/nodes/{node}/properties", f"a 1\ndrm_render_minor {minor}\n"
            )
        for minor in (128, 129):
            self.write(f"dev/dri/renderD{minor}", "")
        spec = json.loads(run(TRANSOM, "cdi", "--root", self.folder, env={"LD_PRELOAD": "libm.so.6"}).stdout)
        edits = {device["name"]: device["containerEdits"] for device in spec["devices"]}
        self.assertEqual(list(edits), ["0", "1", "all", "emulated"])
        self.assertEqual(edits["0"]["deviceNodes"], [{"path": "/dev/kfd"}, {"path": "/dev/dri/renderD129"}])
        variables = dict(entry.split("=", 1) for entry in spec["containerEdits"]["env"])
        self.assertNotIn("LD_LIBRARY_PATH", variables)
        mount = spec["containerEdits"]["mounts"][0]
        for path in variables["LD_AUDIT"].split(":"):
            self.assertTrue((mount["hostPath"] / Path(path).relative_to(mount["containerPath"])).exists())

    def test_every_option_is_in_the_manual_and_the_completions(self):
        manual = run(TRANSOM, "manual").stdout.replace("\\-", "-")
        scripts = {shell: run(TRANSOM, "completion", shell).stdout for shell in ("bash", "zsh", "fish")}
        commands = re.findall(r'^\.SS "transom (\w+)', manual, re.MULTILINE)
        self.assertIn("precompile", commands)
        for command in commands:
            page = run(TRANSOM, command, "--help").stdout
            self.assertRegex(page, f"(?s)Example.*transom {command}")
            for flag in set(re.findall(r"^ +(?:-\w, +)?--([\w-]+)", page, re.MULTILINE)) - {"help"}:
                for document in (manual, *scripts.values()):
                    self.assertRegex(document, f"(--|-l ){flag}")
        for line, expected in (("pre", "precompile"), ("check --gpu gfx90", "gfx90a"), ("cache cl", "clear")):
            ask = f"COMP_WORDS=(transom {line}); COMP_CWORD={len(line.split())}"
            ask += '; _transom; echo "${COMPREPLY[@]}"'
            self.assertEqual(run("bash", "-c", scripts["bash"] + ask).stdout, expected + "\n")


if __name__ == "__main__":
    unittest.main()
