fn main() -> std::process::ExitCode {
    machinepool::main()
}
