//! Type names as compilers spell them, and the patterns that match them.

use rookscope_schema::TypeName;
use rookscope_schema::pattern::{self, BySpelling};

fn pattern(text: &str) -> TypeName {
    TypeName::parse_pattern(text).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

fn captures(text: &str, name: &str) -> Option<Vec<String>> {
    let found = pattern::matches(&pattern(text), &TypeName::from_debug_name(name), &BySpelling)?;
    Some(found.iter().map(|capture| capture.value.to_string()).collect())
}

#[test]
fn every_compilers_spelling_is_one_name() {
    let groups: [&[&str]; 12] = [
        &["A<unsigned long>", "A<long unsigned int>", "A<unsigned long int>"],
        &["A<long long>", "A<long long int>", "A<__int64>"],
        &["A<B<int>, char>", "A<B<int>,char>", "struct A<class B<int> ,char >"],
        &["A<const char*>", "A<char const*>", "A<char const * __ptr64>"],
        &["A<-1>", "A<(short)-1>", "A<-1L>", "A<'\\xff'>", "A<'\\37777777777'>"],
        &["A<8>", "A<8ul>", "A<8UL>", "A<0x8>", "A<(Side)8>", "A<(unsigned char)'\\b'>"],
        &["A<int[3]>", "A<int [3]>"],
        &["A<int(*)()>", "A<int (*)(void)>", "A<int (__cdecl*)(void)>"],
        &["(anonymous namespace)::A", "`anonymous namespace'::A", "{anonymous}::A"],
        &["&str", "ref$<str$>"],
        &["&mut [u8]", "ref_mut$<slice2$<u8> >"],
        &["(u8, [i64; 2])", "tuple$<u8,array$<i64,2> >"],
    ];
    for group in groups {
        let first = TypeName::from_debug_name(group[0]);
        assert!(!matches!(first, TypeName::Opaque(_)), "{}", group[0]);
        assert_eq!(pattern(&first.to_string()), first);
        for name in group {
            assert_eq!(TypeName::from_debug_name(name), first, "{name}");
        }
    }
}

#[test]
fn captures_take_whole_arguments() {
    let cases: [(&str, &str, &[&str]); 18] = [
        ("A<*, -1>", "A<int, 18446744073709551615UL>", &["int"]),
        ("A<-1>", "A<4294967295>", &[]),
        ("A<$T>", "A<f(long int) const::B>", &["f::B"]),
        ("std::__1::A", "std::__ndk1::A", &[]),
        ("std::__cxx11::A", "std::__cxx11::A", &[]),
        ("std::A", "std::__cxx11::A", &[]),
        ("A<$T, $U>", "A<B<int, char>, C<D<short> > >", &["B<int, char>", "C<D<short>>"]),
        ("A<*>", "A<int, 3, true>", &["int", "3", "true"]),
        ("A<*, int>", "A<char, int>", &["char"]),
        ("A<*>::iterator", "A<int, char>::iterator", &["int", "char"]),
        ("A<$T*>", "A<int**>", &["int*"]),
        ("A<$T[], *>", "A<int [], D<int []> >", &["int", "D<int[]>"]),
        ("std::vector<$T, *>", "const std::__1::vector<int, X>&", &["int", "X"]),
        ("n::A", "n::(anonymous namespace)::A", &[]),
        ("A<true>", "A<1>", &[]),
        ("Option<$T>", "enum2$<Option<u8> >", &["u8"]),
        ("Box<dyn$<*>, *>", "Box<(dyn a::T + Send), G>", &["a::T", "Send", "G"]),
        (
            "A<*, $U>",
            "A<main()::<lambda(int, char)>, int>",
            &["main()::<lambda(int, char)>", "int"],
        ),
    ];
    for (text, name, expected) in cases {
        assert_eq!(captures(text, name).unwrap_or_else(|| panic!("{text} on {name}")), expected);
    }
}

#[test]
fn other_types_do_not_match() {
    for (text, name) in [
        ("A", "n::A"),
        ("n::A", "A"),
        ("A", "A<int>"),
        ("A<*>", "A<int>*"),
        ("A<*>", "A<int>::iterator"),
        ("A<$T>", "A<int, int>"),
        ("A<int, *>", "A<int>"),
        ("A<*, int>", "A<char, char, int>"),
        ("A<$T, $T>", "A<int, char>"),
        ("A<long>", "A<long long>"),
        ("A<char>", "A<signed char>"),
        ("A<$T[]>", "A<int[3]>"),
        ("A<1>", "A<-1>"),
        ("A<-1>", "A<255>"),
        ("std::__cxx11::A", "std::A"),
        ("std::__cxx11::A", "std::__1::A"),
        ("(anonymous namespace)::A", "A"),
        ("&[$T]", "&mut [u8]"),
    ] {
        assert_eq!(captures(text, name), None, "{text} on {name}");
    }
}

#[test]
fn the_pattern_that_spells_out_more_comes_first() {
    let order = ["A<B<int>, int>", "A<B<*>, int>", "A<*, int>", "A<$T, $U>", "A<$T, *>", "A<*>"];
    for pair in order.map(|text| (pattern::specificity(&pattern(text)), text)).windows(2) {
        assert!(pair[0].0 > pair[1].0, "{pair:?}");
    }
}

#[test]
fn only_a_namespace_that_is_inline_may_be_left_out() {
    struct Program;
    impl pattern::Names for Program {
        fn is_inline(&self, namespace: &TypeName) -> bool {
            ["lib::v1", "lib::v2", "lib::lib"].contains(&namespace.to_string().as_str())
        }
    }
    for (text, name, expected) in [
        ("lib::A", "lib::v2::A", true),
        ("lib::v2::A", "lib::v2::A", true),
        ("B<lib::A>", "B<lib::v2::A>", true),
        ("lib::A", "lib::lib::A", true),
        ("A", "_V2::A", false),
        ("_V2::A", "A", false),
        ("lib::v1::A", "lib::v2::A", false),
        ("lib::v2::A", "lib::A", false),
        ("other::A", "other::v2::A", false),
    ] {
        let found = pattern::matches(&pattern(text), &TypeName::from_debug_name(name), &Program);
        assert_eq!(found.is_some(), expected, "{text} on {name}");
    }
}
