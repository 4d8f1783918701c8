fn main() -> std::process::ExitCode {
    wavepong::main()
}
