/* Builds a shader of HLSL or Slang with twinq_add_shader, and runs its package on every device. */
#include "command/program.h"

COMMAND_SUITE(languages);

#define WITH_SDK "PATH=$PATH:'" SDK_PROGRAMS "'; "

/* Both languages take this text. It reverses eight words through shared memory, and scales them. */
static const char shader[] = "#include \"factor.h\"\n"
                             "struct Params { uint addend; };\n"
                             "[[vk::push_constant]] ConstantBuffer<Params> params;\n"
                             "[[vk::constant_id(0)]] const uint STEP = 1;\n"
                             "[[vk::binding(0)]] RWStructuredBuffer<uint> words;\n"
                             "[[vk::binding(1)]] RWByteAddressBuffer total;\n"
                             "groupshared uint tile[8];\n"
                             "[numthreads(8, 1, 1)]\n"
                             "void reverse(uint3 id : SV_DispatchThreadID) {\n"
                             "    tile[id.x] = id.x * FACTOR * SCALE;\n"
                             "    GroupMemoryBarrierWithGroupSync();\n"
                             "    words[id.x] = tile[7 - id.x] + params.addend;\n"
                             "    uint before;\n"
                             "    total.InterlockedAdd(0, STEP, before);\n"
                             "}\n";

static void write_project(const char *file) {
    char project[1024];
    snprintf(
        project, sizeof project,
        "cmake_minimum_required(VERSION 3.22)\nproject(user C)\n"
        "add_executable(twinq::command IMPORTED)\n"
        "set_target_properties(twinq::command PROPERTIES IMPORTED_LOCATION \"%s/twinq\")\n"
        "include(\"" PACKAGE_FOLDER "/TwinqShader.cmake\")\n"
        "add_library(user OBJECT user.c)\n"
        "twinq_add_shader(user reverse %s ENTRY reverse DEFINES SCALE=5 INCLUDE_DIRECTORIES \"my headers\" "
        "VARIANTS 0=3)\n",
        build_folder(), file);
    folder_write("CMakeLists.txt", project);
    folder_write("user.c", "#include \"reverse.h\"\nconst void *package = reverse;\n");
    folder_write("my headers/factor.h", "#define FACTOR 2\n");
    folder_write(file, shader);
}

static void expect_words(const char *expected) {
    const char *words =
        succeeds("cmake --build out >&2 && twinq run out/user.shaders/reverse.twq --const 0=3 "
                 "--buffer 0=zeros:32 --buffer 1=zeros:4 --push addend=1 --save 0=a --save 1=b >&2 && "
                 "cat a b | od -An -tu4 | xargs");
    cr_expect_str_eq(words, expected);
}

static void build_and_run(const char *file, const char *variable, const char *compiler) {
    char script[512];
    snprintf(script, sizeof script, WITH_SDK "command -v %s", compiler);
    if (shell(script).status != 0) {
        static char reason[64];
        snprintf(reason, sizeof reason, "%s is not installed", compiler);
        cr_skip_test("%s", reason);
    }
    if (shell("command -v cmake && command -v ninja && test -d '" PACKAGE_FOLDER "'").status != 0) {
        cr_skip_test("it needs CMake, Ninja and twinq's source");
    }
    write_project(file);
    snprintf(script, sizeof script, WITH_SDK "cmake -B out -G Ninja -D%s=\"$(command -v %s)\"", variable,
             compiler);
    succeeds(script);
    expect_words("71 61 51 41 31 21 11 1 24\n");

    snprintf(script, sizeof script, "%s\"\n", file);
    EXPECT_IN(succeeds("twinq inspect out/user.shaders/reverse.twq --const 0=3 --emit cuda"), script);

    folder_write("my headers/factor.h", "#define FACTOR 20\n");
    expect_words("701 601 501 401 301 201 101 1 24\n");
}

Test(languages, hlsl_with_glslang) {
    build_and_run("reverse.hlsl", "TWINQ_HLSL_COMPILER", "glslang");
}

Test(languages, hlsl_with_dxc) {
    build_and_run("reverse.hlsl", "TWINQ_HLSL_COMPILER", "dxc");
}

Test(languages, slang) {
    build_and_run("reverse.slang", "TWINQ_SLANG_COMPILER", "slangc");
}

Test(languages, their_source_is_refused_with_the_way_to_compile_it) {
    folder_write("reverse.HLSL", shader);
    folder_write("reverse.slang", shader);
    refuses("twinq run reverse.HLSL", 1,
            "is HLSL, which twinq takes once it is SPIR-V: compile it with dxc -spirv");
    refuses("twinq compile reverse.slang --variant 0=1 -o a.twq", 1, "compile it with slangc");
}
