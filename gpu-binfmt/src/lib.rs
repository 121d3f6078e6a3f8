//! Read and write Intel GPU binaries: zebin, patchtokens and fat archives.
