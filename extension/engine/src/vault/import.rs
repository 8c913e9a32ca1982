//! Reads the CSV files that browsers and password managers export.

use super::entries::{Entry, MAX_ENTRIES, origin_of};
use super::totp::Totp;
use crate::error::{Result, refuse};
use csv::{ReaderBuilder, StringRecord};
use serde::Serialize;

/// How far down the header may stand, below a title or a `sep=` line.
const HEADER_SEARCH_ROWS: usize = 30;
/// A cell may list several sites, and their queries are dropped.
const MAX_ADDRESS_CELL_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    Duplicate,
    NotALogin,
    Archived,
    NoAddress,
    NotAWebsite,
    NoPassword,
    BrokenRow,
    TooLong,
}

#[derive(Default)]
pub struct Parsed {
    /// Each row's line, and an entry for each of its sites.
    pub rows: Vec<(u64, Vec<Entry>)>,
    pub skipped: Vec<(u64, Reason)>,
    /// The lines of the rows whose one-time code key had to be left out.
    pub without_code: Vec<u64>,
}

struct Columns {
    url: usize,
    password: usize,
    username: Option<usize>,
    title: Option<usize>,
    totp: Option<usize>,
    kind: Option<usize>,
    archived: Option<usize>,
    header: StringRecord,
}

impl Columns {
    fn of(header: &StringRecord) -> Option<Self> {
        let squash = |name: &str| name.replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase();
        let names: Vec<_> = header.iter().map(squash).collect();
        let column = |known: &str| known.split(' ').find_map(|known| names.iter().position(|name| name == known));
        Some(Self {
            url: column("url loginuri website urls loginurl uri hostname")?,
            password: column("password loginpassword")?,
            username: column("username loginusername user login email"),
            title: column("title name"),
            totp: column("otpauth logintotp totp onetimepassword"),
            kind: column("type"),
            archived: column("archived"),
            header: header.clone(),
        })
    }

    fn entries(&self, row: &StringRecord) -> std::result::Result<(Vec<Entry>, bool), Reason> {
        let cell = |column: Option<usize>| column.and_then(|column| row.get(column)).unwrap_or_default().trim();
        // A separator that was not quoted shifts the cells, and would give half a password.
        let overflows = row.iter().skip(self.header.len()).any(|cell| !cell.trim().is_empty());
        let password = row.get(self.password).filter(|_| !overflows).ok_or(Reason::BrokenRow)?;
        // Spaces can be part of a password, unless the header shows that the file pads its cells.
        let is_padded = self.header.get(self.password).is_some_and(|name| name != name.trim());
        let password = if is_padded { password.trim() } else { password };
        let (address, username, totp) = (cell(Some(self.url)), cell(self.username), cell(self.totp));
        if !["", "login", "password", "1"].contains(&cell(self.kind).to_lowercase().as_str()) {
            return Err(Reason::NotALogin);
        }
        if ["true", "1", "yes"].contains(&cell(self.archived).to_lowercase().as_str()) {
            return Err(Reason::Archived);
        }
        if password.contains(['\r', '\n']) || username.contains(['\r', '\n']) {
            return Err(Reason::BrokenRow);
        }
        let has_code = Totp::parse(totp).is_ok();
        if password.is_empty() && !has_code {
            return Err(Reason::NoPassword);
        }
        if address.len() > MAX_ADDRESS_CELL_BYTES {
            return Err(Reason::TooLong);
        }
        let title = cell(self.title).split_whitespace().collect::<Vec<_>>().join(" ");
        let name: String =
            if title.is_empty() { Entry::default_name(username) } else { title }.chars().take(200).collect();
        let mut entries: Vec<Entry> = Vec::new();
        for (origin, url) in sites(address) {
            if entries.iter().all(|entry| entry.origin != origin) {
                let totp = if has_code { totp.to_owned() } else { String::new() };
                let (name, username, password) = (name.clone(), username.to_owned(), password.to_owned());
                entries.push(Entry { origin, name, username, password, url, totp, updated_at: 0 });
            }
        }
        match entries.first() {
            None if address.is_empty() => Err(Reason::NoAddress),
            None => Err(Reason::NotAWebsite),
            Some(_) if entries.iter().any(|entry| entry.check().is_err()) => Err(Reason::TooLong),
            Some(_) => Ok((entries, has_code || totp.is_empty())),
        }
    }
}

/// The origin and address of each site in a cell. Bitwarden puts commas between them, but a query can hold commas too.
fn sites(cell: &str) -> Vec<(String, String)> {
    let mut sites = Vec::new();
    for part in cell.split([',', '\n']).map(str::trim) {
        // The query is left out: it may hold a token, and agents can read the address.
        let url = part.split(['?', '#']).next().unwrap_or_default();
        let is_address = url.contains("://") || url.contains('.') || !cell.contains([',', '\n']);
        sites.extend(origin_of(url).ok().filter(|_| is_address).map(|origin| match url.contains('@') {
            true => (origin.clone(), origin),
            false => (origin, url.to_owned()),
        }));
        if url != part && !cell.contains('\n') && cell.matches("://").count() < 2 {
            break;
        }
    }
    sites
}

/// Each row with the byte at which it begins.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    reader.into_records().flatten().map(|row| {
        let after_last = row.position().map_or(0, |position| position.byte() as usize);
        let rest = text.get(after_last..).unwrap_or_default();
        (text.len() - rest.trim_start_matches(['\r', '\n']).len(), row)
    })
}

pub fn parse(text: &str) -> Result<Parsed> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let header = b",;\t|".iter().find_map(|&separator| {
        let mut first = rows(&text, separator).take(HEADER_SEARCH_ROWS);
        first.find_map(|(start, row)| Some((separator, start, Columns::of(&row)?)))
    });
    let Some((separator, header_start, columns)) = header else {
        refuse!(
            "This file has no header row with a URL and a password column. Export your logins as CSV from Chrome, Firefox, Safari, Bitwarden or 1Password."
        )
    };
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let (mut parsed, mut logins) = (Parsed::default(), 0);
    let mut rows = rows(&text, separator).filter(|(start, _)| *start > header_start).peekable();
    while let Some((start, row)) = rows.next() {
        let line = breaks.partition_point(|at| *at < start) as u64 + 1;
        let written = text.get(start..rows.peek().map_or(text.len(), |(next, _)| *next)).unwrap_or_default();
        let is_left_open = |cell: &str| cell.ends_with('\n') && !written.trim_end().ends_with('"');
        if rows.peek().is_none() && row.iter().next_back().is_some_and(is_left_open)
            || written.trim_end().contains('\n') && written.matches('"').count() % 2 == 1
        {
            refuse!(
                "Line {line} opens a quotation mark that is not closed, so nothing was imported. Export the file again."
            );
        }
        if row.iter().all(|cell| cell.trim().is_empty()) || row == columns.header {
            continue;
        }
        match columns.entries(&row) {
            Ok((entries, is_whole)) => {
                // Checked here, since merging far more would keep the service worker busy for minutes.
                logins += entries.len();
                if logins > MAX_ENTRIES {
                    refuse!("This file has more than {MAX_ENTRIES} logins, which is the limit. Nothing was imported.");
                }
                parsed.without_code.extend((!is_whole).then_some(line));
                parsed.rows.push((line, entries));
            }
            Err(reason) => parsed.skipped.push((line, reason)),
        }
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSWORD: &str = " p,a;s\"s\twörd ";
    const KEY: &str = "otpauth://totp/a?secret=GEZDGNBVGY3TQOJQ";

    fn logins(parsed: &Parsed) -> Vec<[&str; 4]> {
        let entries = parsed.rows.iter().flat_map(|(_, entries)| entries);
        entries
            .map(|entry| [&entry.origin, &entry.username, &entry.password, &entry.totp].map(String::as_str))
            .collect()
    }

    #[test]
    fn reads_every_export_however_it_was_saved() {
        for (header, row) in [
            ("name url username password note", "a.example|U|N|P|two\nlines"),
            ("url username password httpRealm formActionOrigin guid timeCreated", "U|N|P||https://b.example|{1}|17"),
            ("Title URL Username Password Notes OTPAuth", "a.example (zoë)|U|N|P||K"),
            (
                "folder favorite type name notes fields reprompt login_uri login_username login_password login_totp",
                "||login|A|||0|U|N|P|K",
            ),
            ("Title Url Username Password OTPAuth Favorite Archived Tags Notes", "A|U|N|P|K|false|false||"),
        ] {
            let cell = |cell| match cell {
                "U" => "https://a.example/in?next=b.example,c.example",
                "N" => "zoë",
                "P" => PASSWORD,
                "K" => KEY,
                other => other,
            };
            let expected = ["https://a.example", "zoë", PASSWORD, if row.contains('K') { KEY } else { "" }];
            for separator in [",", ";", "\t"] {
                let cells: Vec<_> =
                    row.split('|').map(|text| format!("\"{}\"", cell(text).replace('"', "\"\""))).collect();
                let (header, row) = (header.replace(' ', separator), cells.join(separator));
                for text in [
                    format!("{header}\n{row}"),
                    format!("\u{feff}{}\r\n\r\n{row}\r\n{separator}{separator}\r\n", header.to_uppercase()),
                    format!("sep={separator}\rMy logins\r\r{header}{separator}\r{row}{separator}\r"),
                ] {
                    let parsed = parse(&text).unwrap();
                    assert_eq!((logins(&parsed), parsed.skipped.len()), (vec![expected], 0), "{text}");
                }
            }
        }
    }

    #[test]
    fn says_which_lines_were_skipped_and_why() {
        let text = format!(
            "type,url,username,password,totp,archived\r\nnote,,,,,\r\n\r\nlogin,android://x@com.app/,u,p,,\r\n\
             login,,u,p,,\r\nlogin,a.example,u,,,\r\nlogin,a.example,u,p,,true\r\nlogin,a.example,u,p,q,,,x\r\nlogin,a.example\r\n\
             login,a.example,u,{},,\r\nlogin,\"androidapp://a,https://a.example/1,b.example,https://a.example/2\",u,p,steam://A,",
            "p".repeat(5000)
        );
        let parsed = parse(&text).unwrap();
        use Reason::*;
        let reasons = [NotALogin, NotAWebsite, NoAddress, NoPassword, Archived, BrokenRow, BrokenRow, TooLong];
        assert_eq!(parsed.skipped, [2, 4, 5, 6, 7, 8, 9, 10].into_iter().zip(reasons).collect::<Vec<_>>());
        assert_eq!(logins(&parsed), [["https://a.example", "u", "p", ""], ["https://b.example", "u", "p", ""]]);
        assert_eq!(parsed.without_code, [11]);
    }

    #[test]
    fn takes_as_many_logins_as_the_vault_holds_and_no_more() {
        let file = |rows: usize| format!("url,password\n{}", "a.example,p\n".repeat(rows));
        assert_eq!(parse(&file(MAX_ENTRIES)).unwrap().rows.len(), MAX_ENTRIES);
        assert!(parse(&file(MAX_ENTRIES + 1)).err().unwrap().message.contains("more than 10000 logins"));
        let sites = format!("url,password\n\"{}\",p", "a.example,".repeat(4000));
        assert_eq!(parse(&sites).unwrap().skipped, [(2, Reason::TooLong)]);
    }

    #[test]
    fn refuses_what_it_would_misread() {
        for (text, why) in [
            ("", "no header"),
            ("https://a.example,me,secret\n", "no header"),
            ("url,password,note\na.example,p,\"open\nb.example,q,\n", "Line 2 opens a quotation mark"),
        ] {
            assert!(parse(text).err().unwrap().message.contains(why), "{text}");
        }
    }
}
