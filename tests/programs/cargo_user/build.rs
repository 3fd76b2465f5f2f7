fn main() {
    rookscope_build::Visualizers::new().layouts("src").with_core().generate();
}
