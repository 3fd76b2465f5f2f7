"""A project that uses the CMake function, opened in GDB with no word about any script."""

import shutil

import pytest

from harness import PROGRAMS, ROOT, binary, run, tool


@pytest.mark.parametrize(("generator", "builder"), [("Unix Makefiles", "make"), ("Ninja", "ninja")])
def test_gdb_finds_the_visualizers_and_a_build_renews_them(generator, builder, tmp_path):
    source, build = tmp_path / "my game", tmp_path / "my build"
    shutil.copytree(PROGRAMS / "cmake", source)
    settings = {
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_MAKE_PROGRAM": tool(builder),
        "ROOKSCOPE_CMAKE": ROOT / "cmake/Rookscope.cmake",
        "ROOKSCOPE_EXECUTABLE": binary(),
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run(tool("cmake"), "-G", generator, "-S", source, "-B", build, *options)

    def shown(program):
        trust = f"add-auto-load-safe-path {build}"
        return run(tool("gdb"), "-nx", "-batch", "-iex", trust, "-ex", "p g_stack", program).stdout

    def rebuild(old, new):
        layout = source / "stack.layout"
        layout.write_text(layout.read_text().replace(old, new))
        run(tool("cmake"), "--build", build)

    run(tool("cmake"), "--build", build)
    assert "depth 2 = {[0] = 11, [1] = 22}" in shown(build / "game")
    run(tool("ctest"), "--test-dir", build, "--no-tests=error")

    rebuild("depth", "height")
    assert "height 2" in shown(build / "game")
    shutil.rmtree(build / "library/rookscope")
    assert "height 2" in shown(build / "carrier")

    rebuild("items", "itens")
    assert "itens" in run(tool("ctest"), "--test-dir", build, "-V", status=8).stdout
