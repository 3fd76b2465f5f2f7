//! The format-independent part of the crate, on programs that are built in memory.

use rookscope_memory::{Arch, Machine};
use rookscope_symbols::synthetic::Program;
use rookscope_symbols::{Location, Symbols, TypeId};

fn structure_of(program: &mut Program, name: &str, member: &str) -> TypeId {
    let ty = program.primitive(member);
    program.structure(name, &[("value", ty)])
}

fn choose(symbols: &Symbols, stems: &[&str], origin: Option<TypeId>) -> Option<TypeId> {
    symbols.choose_type(&symbols.types_named(stems).collect::<Vec<_>>(), origin)
}

#[test]
fn a_declaration_takes_the_definition_of_its_own_module_first() {
    let mut program = Program::default();
    let (declared, own) = (program.declare("Item"), structure_of(&mut program, "Item", "int"));
    program.library("/lib/libother.so");
    let (theirs, other) = (program.declare("Item"), structure_of(&mut program, "Item", "float"));
    let symbols = program.build();
    assert_eq!((symbols.strip(declared), symbols.strip(theirs)), (own, other));
}

#[test]
fn libraries_must_agree_on_a_type_that_the_program_only_declares() {
    let mut program = Program::default();
    let [agreed, disputed, nowhere] =
        ["Store<unsigned long>", "Item", "Missing"].map(|it| program.declare(it));
    program.library("/lib/liba.so");
    let defined = structure_of(&mut program, "Store<long unsigned int>", "int");
    structure_of(&mut program, "Item", "int");
    program.library("/lib/libb.so");
    structure_of(&mut program, "Store<unsigned long>", "int");
    structure_of(&mut program, "Item", "float");
    let symbols = program.build();

    assert_eq!(symbols.strip(agreed), defined);
    let reason = symbols.ambiguity(disputed).unwrap();
    assert!(reason.contains("liba.so") && reason.contains("libb.so"), "{reason}");
    assert_eq!(symbols.ty(symbols.strip(disputed)).size, None);
    assert_eq!((symbols.strip(nowhere), symbols.ambiguity(nowhere)), (nowhere, None));
}

#[test]
fn a_private_type_is_not_completed_from_another_module() {
    let mut program = Program::default();
    let declared = program.declare("(anonymous namespace)::Item");
    program.library("/lib/libother.so");
    structure_of(&mut program, "(anonymous namespace)::Item", "int");
    assert_eq!(program.build().strip(declared), declared);
}

#[test]
fn the_origins_template_argument_chooses_among_namesakes() {
    let mut program = Program::default();
    let [ints, floats, chars] = ["int", "float", "char"].map(|member| {
        let item = structure_of(&mut program, "Item", member);
        let node = program.record("Node<Item>").type_argument(item).member("item", item);
        let node = (member != "char").then(|| node.finish());
        (program.record("List<Item>").type_argument(item).finish(), node, item)
    });
    let symbols = program.build();

    for (list, node, item) in [ints, floats, chars] {
        assert_eq!(choose(&symbols, &["Node"], Some(list)), node);
        assert_eq!(choose(&symbols, &["Item"], Some(list)), Some(item));
    }
    assert!(symbols.ambiguity(choose(&symbols, &["Node"], None).unwrap()).is_some());
}

#[test]
fn a_template_argument_counts_for_more_than_a_member() {
    let mut program = Program::default();
    let global = structure_of(&mut program, "Item", "int");
    let local = program.structure("f::Item", &[("inner", global)]);
    // Clang spells both arguments alike.
    let [_, node] = [global, local]
        .map(|item| program.record("Node<Item>").type_argument(item).member("item", item).finish());
    let list = program.record("List<Item>").type_argument(local).finish();
    assert_eq!(choose(&program.build(), &["Node"], Some(list)), Some(node));
}

#[test]
fn types_differ_if_what_they_point_to_differs() {
    let mut program = Program::default();
    let [first, same, other] = ["int", "int", "float"].map(|member| {
        let item = structure_of(&mut program, "Item", member);
        let link = program.pointer(item);
        program.structure("Holder", &[("item", link)])
    });
    let symbols = program.build();
    assert!(symbols.is_same(first, same) && !symbols.is_same(first, other));
    assert_eq!(symbols.one_of(&[first, same]), Some(first));
    assert!(symbols.ambiguity(symbols.one_of(&[first, other]).unwrap()).is_some());
}

#[test]
fn a_merged_vtable_gives_a_class_only_if_the_static_type_decides() {
    let mut program = Program::default();
    let [shape, sound] = ["Shape", "Sound"].map(|it| program.record(it).vtable_pointer().finish());
    let [square, circle, beep] = [("Square", shape), ("Circle", shape), ("Beep", sound)]
        .map(|(name, base)| program.record(name).base(base).finish());
    let (merged, own) = (program.vtable(square), program.vtable(shape));
    program.share_vtable(circle, merged);
    program.share_vtable(beep, merged);
    let [object, plain] = [merged, own].map(|vtable| {
        let address = program.allocate(shape);
        program.memory.write_word(address, vtable);
        address
    });
    let symbols = program.build();

    assert_eq!(symbols.dynamic_type(shape, plain), Some((shape, plain)));
    assert_eq!(symbols.dynamic_type(sound, object), Some((beep, object)));
    assert!(symbols.take_warnings().is_empty());
    assert_eq!(
        (symbols.dynamic_type(shape, object), symbols.cpp_vtable_type(merged)),
        (None, None)
    );
    let warning = symbols.take_warnings().concat();
    assert!(warning.contains("ambiguous") && warning.contains("'Circle' or 'Square'"), "{warning}");
}

#[test]
fn the_compilers_globals_are_not_the_programs_own() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let own = ["g_real", "f::calls", "__reserved", "Pool<a.b>::count", "with$dollar", "_ZTOP"];
    let generated = [
        "f<1>::__PRETTY_FUNCTION__",
        "main::__func__",
        "_ZGVZ4mainE1x",
        "_ZTV4Base",
        "__tls_guard",
        "__A1B2C3D4_main@cpp",
        "f::$TSS0",
        "g_real$initializer$",
    ];
    for name in own.iter().chain(&generated) {
        program.global(name, int);
    }
    let symbols = program.build();
    assert_eq!(symbols.own_globals().iter().map(|it| &it.name).collect::<Vec<_>>(), own);
    assert_eq!(symbols.globals_named("main::__func__").len(), 1);
}

#[test]
fn a_frame_sees_its_own_locals_and_the_globals_of_its_namespace() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let [outer_limit, inner_limit] = ["limit", "net::limit"].map(|name| program.global(name, int));
    program.thread();
    program.call("main");
    let [outer_depth, only_outer] = ["depth", "argc"].map(|name| program.local(name, int));
    program.call("net::poll");
    let inner_depth = program.local("depth", int);
    let symbols = program.build();
    let stack = symbols.stack(&symbols.target().threads()[0]);

    let function = |frame| symbols.frame(&stack, frame).unwrap().function.unwrap();
    assert_eq!((stack.len(), stack.cut_short()), (2, None));
    assert_eq!([0, 1].map(function), ["net::poll", "main"]);
    let find = |name, from: usize| {
        let (frame, variable) = symbols.find_local(&stack, name, &|frame| frame >= from).unwrap();
        (frame, variable.location)
    };
    assert_eq!(find("depth", 0), (0, Location::Address(inner_depth)));
    assert_eq!(find("depth", 1), (1, Location::Address(outer_depth)));
    assert_eq!(find("argc", 0), (1, Location::Address(only_outer)));
    let limit =
        |frame| symbols.variable(&symbols.globals_seen_from(&stack, frame, "limit")[0], None);
    assert_eq!(
        [0, 1].map(|it| limit(it).location),
        [inner_limit, outer_limit].map(Location::Address)
    );
}

#[test]
fn built_in_types_have_the_targets_widths() {
    let x86 = Arch { machine: Machine::X86, pointer_size: 4, ..Arch::X86_64 };
    let windows = Arch { os: rookscope_memory::Os::Windows, ..Arch::X86_64 };
    let names = ["long unsigned int", "std::size_t", "wchar_t", "long double", "isize"];
    for (arch, sizes) in
        [(Arch::X86_64, [8, 8, 4, 16, 8]), (x86, [4, 4, 4, 12, 4]), (windows, [4, 8, 2, 8, 8])]
    {
        let symbols = Program::new(arch).build();
        assert_eq!(
            names.map(|name| symbols.ty(symbols.find_type(name).unwrap()).size.unwrap()),
            sizes
        );
    }
}
