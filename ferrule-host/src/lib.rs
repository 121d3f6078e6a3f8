#![doc = include_str!("../README.md")]

pub mod cache;
pub mod installation;
pub mod setting;
pub mod thread;
pub mod user;
