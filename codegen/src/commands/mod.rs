mod npm;
pub mod pins;
