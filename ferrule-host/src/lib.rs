#![doc = include_str!("../README.md")]

pub mod installation;
pub mod setting;
pub mod user;
