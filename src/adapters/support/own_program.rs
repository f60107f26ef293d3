/// How to start this very program again. On Linux that holds even when an upgrade has replaced its file.
pub fn own_program() -> String {
    let own = std::env::current_exe().ok().filter(|_| !cfg!(target_os = "linux"));
    own.map_or("/proc/self/exe".to_owned(), |it| it.display().to_string())
}
