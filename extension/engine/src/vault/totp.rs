//! Time-based one-time codes, as in RFC 6238.

use crate::error::{Error, Result, refuse};
use data_encoding::{BASE32_NOPAD, Encoding};
use hmac::{Hmac, Mac, digest::KeyInit};
use std::sync::LazyLock;
use url::Url;

/// Sites make up keys of any length, so the bits left over need not be zero.
static BASE32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut lenient = BASE32_NOPAD.specification();
    lenient.check_trailing_bits = false;
    lenient.encoding().unwrap_or(BASE32_NOPAD)
});

type Sign = fn(&[u8], u64) -> Vec<u8>;

pub struct Totp {
    key: Vec<u8>,
    sign: Sign,
    digits: u32,
    period_ms: u64,
}

fn sign<M: Mac + KeyInit>(key: &[u8], counter: u64) -> Vec<u8> {
    let signed = <M as Mac>::new_from_slice(key).map(|mac| mac.chain_update(counter.to_be_bytes()).finalize());
    signed.map(|tag| tag.into_bytes().to_vec()).unwrap_or_default()
}

impl Totp {
    /// Takes a key as sites show it, or an `otpauth://totp/` URI. No error quotes it.
    pub fn parse(text: &str) -> Result<Self> {
        let uri = Url::parse(text.trim()).ok();
        let is_totp = |uri: &Url| {
            uri.scheme() == "otpauth" && uri.host_str().is_some_and(|kind| kind.eq_ignore_ascii_case("totp"))
        };
        if uri.as_ref().is_some_and(|uri| !is_totp(uri)) {
            refuse!("Only time-based codes are supported: give a base32 key or an otpauth://totp/ address.");
        }
        let parameter = |name: &str| {
            uri.as_ref()?
                .query_pairs()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.into_owned())
        };
        let number = |name: &str, usual: u32, least: u32, most: u32| {
            let number = parameter(name).map_or(Some(usual), |given| given.parse().ok());
            let refused = || Error::refused(format!("The one-time code's `{name}` must be from {least} to {most}."));
            number.filter(|number| (least..=most).contains(number)).ok_or_else(refused)
        };
        let written = if uri.is_some() { parameter("secret").unwrap_or_default() } else { text.to_owned() };
        let mut letters =
            written.replace(|letter: char| letter.is_whitespace() || "-=".contains(letter), "").into_bytes();
        letters.make_ascii_uppercase();
        if matches!(letters.len() % 8, 1 | 3 | 6) {
            letters.pop();
        }
        let Some(key) = BASE32.decode(&letters).ok().filter(|key| key.len() >= 5) else {
            refuse!(
                "The one-time code key is not base32: it has 8 or more of the letters A to Z and the digits 2 to 7."
            )
        };
        let sign: Sign = match parameter("algorithm").unwrap_or_default().to_uppercase().replace('-', "").as_str() {
            "" | "SHA1" => sign::<Hmac<sha1::Sha1>>,
            "SHA256" => sign::<Hmac<sha2::Sha256>>,
            "SHA512" => sign::<Hmac<sha2::Sha512>>,
            _ => refuse!("The one-time code's `algorithm` must be SHA1, SHA256 or SHA512."),
        };
        let period_ms = u64::from(number("period", 30, 5, 3600)?) * 1000;
        Ok(Self { key, sign, digits: number("digits", 6, 6, 8)?, period_ms })
    }

    pub fn key_text(&self) -> String {
        BASE32_NOPAD.encode(&self.key)
    }

    /// For how much longer the code of that moment is the current one.
    pub fn lasts_ms(&self, now_ms: u64) -> u64 {
        self.period_ms - now_ms % self.period_ms
    }

    pub fn code(&self, now_ms: u64) -> String {
        let tag = (self.sign)(&self.key, now_ms / self.period_ms);
        let offset = usize::from(tag.last().copied().unwrap_or_default() & 15);
        let number = tag.iter().skip(offset).take(4).fold(0, |number, byte| number << 8 | u32::from(*byte));
        format!("{:01$}", (number & 0x7fff_ffff) % 10_u32.pow(self.digits), self.digits as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_codes_of_rfc_6238() {
        for (seconds, codes) in [
            (59, ["94287082", "46119246", "90693936"]),
            (1_111_111_109, ["07081804", "68084774", "25091201"]),
            (1_111_111_111, ["14050471", "67062674", "99943326"]),
            (1_234_567_890, ["89005924", "91819424", "93441116"]),
            (2_000_000_000, ["69279037", "90698825", "38618901"]),
            (20_000_000_000, ["65353130", "77737706", "47863826"]),
        ] {
            for ((algorithm, length), code) in [("SHA1", 20), ("SHA256", 32), ("sha512", 64)].into_iter().zip(codes) {
                let key = data_encoding::BASE32.encode(&b"1234567890".repeat(7)[..length]);
                let uri = format!("otpauth://totp/Site:me?secret={key}&digits=8&algorithm={algorithm}&issuer=Site");
                assert_eq!(Totp::parse(&uri).unwrap().code(seconds * 1000), code);
            }
        }
    }

    #[test]
    fn reads_a_key_as_sites_show_it_and_refuses_what_would_give_wrong_codes() {
        let key = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
        for typed in [key, " gezd gnbv gy3t qojq\u{a0}gezd-gnbv gy3t qojq\n", &format!("OTPAUTH://TOTP/x?Secret={key}")]
        {
            assert_eq!(Totp::parse(typed).unwrap().code(59_000), "287082");
        }
        assert_eq!(Totp::parse(&format!("otpauth://totp/x?secret={key}&period=60")).unwrap().code(119_000), "287082");
        let with = |more: &str| format!("otpauth://totp/x?secret={key}&{more}");
        for typed in [
            "123456",
            "otpauth://totp/x",
            &format!("steam://{key}"),
            &format!("otpauth://hotp/x?secret={key}"),
            &with("period=0"),
            &with("digits=12"),
            &with("algorithm=MD5"),
        ] {
            assert!(!Totp::parse(typed).err().unwrap().message.contains(key), "{typed}");
        }
    }
}
