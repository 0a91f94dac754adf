"""`samebits package --source-only`, which needs no CANN."""

import json
import re
import subprocess

import pytest

from samebits import native
from samebits.base.settings import OWN_VARIABLES, Settings
from samebits.native import toolchain
from samebits.routes.adapter import project as generator
from tests.support.programs import command

NO_CANN = {"ASCEND_HOME_PATH": None}
# What CANN's compiler driver adds. For a static shape, the tiling data is a constant that is as
# large as the plan of the key being compiled, and no other plan can be made from it.
DRIVER = """
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define REGISTER_TILING_DEFAULT(type)
#define REGISTER_TILING_FOR_TILINGKEY(keys, type)
#define TILING_KEY_IS(key) (TILING_KEY_VAR == key)
#define GET_TILING_DATA_WITH_STRUCT(type, name, bytes) \\
  static_assert(sizeof(type) == (TILING_KEY_VAR < samebits::cann::kFlatKeys \\
      ? sizeof(samebits::FlatPlan) : sizeof(samebits::BroadcastPlan))); \\
  const type name{}
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, bytes) \\
  GET_TILING_DATA_WITH_STRUCT(type, constant, bytes); \\
  const type* name = &constant
"""


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package") / "new folder"
    command("package", "--source-only", folder, env=NO_CANN)
    return folder


def test_every_include_is_inside_the_folder_that_cann_copies(project):
    assert not any(path.is_symlink() for path in project.rglob("*"))
    for tree in (project / "op_kernel/source", project / "op_host"):
        paths = [path for path in tree.rglob("*") if path.is_file()]
        assert len(paths) > len(native.ops())
        for path in paths:
            for name in re.findall(r'#include "(.*)"', path.read_text()):
                if not re.match(r"kernel_operator\.h|(ge|graph|register|tiling/platform)/", name):
                    assert tree.resolve() in (path.parent / name).resolve().parents
                    assert (path.parent / name).is_file()


def test_the_package_has_every_op_and_claims_those_of_tensorflow_that_were_chosen(
    project, tmp_path
):
    command("package", "--source-only", "--ops", "ReluGrad", tmp_path, env=NO_CANN)
    for folder, chosen, mask in (
        (project, {"MulNoNan", "Relu6Grad"}, "0b11"),
        (tmp_path, {"ReluGrad"}, "0b1000"),
    ):
        listed = json.loads((folder / "npu_supported_ops.json").read_text())
        assert set(listed) == chosen | {f"Samebits{op}" for op in native.ops()}
        assert all(flags == {"isGray": False, "isHeavy": False} for flags in listed.values())
        assert f"kChosenOps = {mask};" in (folder / "op_host/kernels/cann/choices.h").read_text()


@pytest.mark.parametrize("op", native.ops().values(), ids=list(native.ops()))
def test_each_key_compiles_with_constant_tiling_under_the_name_that_cann_looks_for(
    project, tmp_path, op
):
    entry = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", f"Samebits{op.name}").lower()
    assert f"KERNEL_FILE {entry}.cpp" in (project / "CMakeLists.txt").read_text()
    source = project / f"op_kernel/source/{entry}.cpp"
    keys = [int(key) for key in re.findall(r"TILING_KEY_IS\((\d+)\)", source.read_text())]
    unit = f"#define DTYPE_{op.inputs[0].upper()} half\n{DRIVER}"
    for key in keys:
        unit += f"""
            #define TILING_KEY_VAR {key}
            #define {entry} entry_{key}
            #include "{source}"
            void (*const pointer_{key})(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR) = {entry};
            #undef TILING_KEY_VAR
            #undef {entry}
        """
    (tmp_path / "unit.cc").write_text(unit)
    includes = [f"-I{toolchain.source_root()}", f"-I{toolchain.source_root()}/kernels/sim/include"]
    subprocess.run(
        [*toolchain.compiler(), "-std=c++17", "-fsyntax-only", *includes, tmp_path / "unit.cc"],
        check=True,
    )


def test_the_kernels_are_built_without_the_compilers_own_waits(project):
    assert re.search("ALL OPTIONS .*--cce-auto-sync=off", (project / "CMakeLists.txt").read_text())


def test_static_shapes_are_told_to_reuse_the_built_kernels(project):
    """Only CANN can compile the definition, so its text is all that can be held here."""
    definition = (project / "op_host/kernels/cann/ge/definition.h").read_text()
    assert dict(re.findall(r'ExtendCfgInfo\("(.*?)", "(.*?)"\)', definition)) == {
        "jitCompile.flag": "static_false,dynamic_false",
        "coreType.value": "AiCore",
    }


def test_following_the_precision_mode_is_a_build_of_its_own(project, tmp_path):
    command("package", "--source-only", "--follow-precision", tmp_path)
    for folder, value in ((project, "false"), (tmp_path, "true")):
        header = (folder / "op_host/kernels/cann/choices.h").read_text()
        assert f"kFollowsPrecision = {value};" in header
    for name in ("op_host/definitions.cpp", "op_kernel/source/samebits_relu6_grad.cpp"):
        assert (project / name).read_text() != (tmp_path / name).read_text()


def test_the_plugin_and_the_launcher_agree_on_their_variables(project):
    for setting, name in (("semantics", "cann/parsing.h"), ("node_log", "events/log.h")):
        header = (project / "op_host/kernels" / name).read_text()
        assert f'"{OWN_VARIABLES[setting]}"' in header


def test_a_change_to_a_kernel_changes_the_cache_key_and_the_signature(monkeypatch):
    before = generator.generate(Settings())
    read = generator._read
    monkeypatch.setattr(
        generator, "_read", lambda name: read(name) + "\n" * name.endswith("/underflow.h")
    )
    after = generator._generate.__wrapped__(
        generator._Choices(False, tuple(native.default_ops())), frozenset()
    )
    assert before.build_id != after.build_id
    assert before.signature != after.signature
    assert f'"{after.build_id}"' in after.files["op_host/definitions.cpp"]
    assert f"{after.signature:#x}" in after.files["op_kernel/source/samebits_relu6_grad.cpp"]
    assert generator.is_signature(after.signature + 1)


def test_other_files_stay_and_a_second_run_changes_nothing(project, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        command("package", "--source-only", tmp_path)
    found = {str(path): data for path, data in contents(tmp_path).items()}
    assert found.pop("notes.txt") == b"mine"
    assert found == {str(path): data for path, data in contents(project).items()}


@pytest.mark.parametrize("name", ["CMakeLists.txt", "op_kernel", "op_host/definitions.cpp"])
def test_a_file_in_the_way_stops_it_before_it_writes(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert f"{name} exists" in command("package", "--source-only", tmp_path, status=2).stderr
    assert contents(tmp_path) == before


def test_it_writes_through_no_link_and_into_no_file(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/CMakeLists.txt").symlink_to(tmp_path / "elsewhere")
    command("package", "--source-only", tmp_path / "out", status=2)
    assert not (tmp_path / "elsewhere").exists()
    (tmp_path / "file").write_text("mine")
    assert (
        "is not a folder" in command("package", "--source-only", tmp_path / "file", status=2).stderr
    )


def test_without_cann_it_names_the_fix(tmp_path):
    message = command("package", tmp_path / "out", status=2, env=NO_CANN).stderr
    assert "set_env.sh" in message
    assert "--source-only" in message
    assert not (tmp_path / "out").exists()
