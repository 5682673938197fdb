//! What a branch's changed files show with nothing run. In a run, the guards see to this at each commit.

use diablo_base::Result;
use diablo_base::globs::PathSet;
use diablo_base::secrets::is_settings_file;
use diablo_ecosystems::languages::is_document;

use crate::change::{Change, UnfitFiles};
use crate::evidence::{Fault, FaultKind, Survey};
use crate::lab::Lab;
use crate::subject::Subject;

pub(super) async fn take(
    lab: &Lab,
    Subject {
        base,
        head,
        allowed,
        ..
    }: &Subject,
) -> Result<Survey> {
    let context = &lab.context;
    let (reader, protected) = (
        context.repository.reader()?,
        PathSet::new(&context.settings.protect),
    );

    let changed = reader.changed_paths(base, head)?;
    let has_only_documents = changed.iter().all(|path| is_document(path));
    let forbidden = changed
        .into_iter()
        .filter(|path| protected.covers(path) && !allowed.covers(path));
    let forbidden = forbidden.map(|path| Fault {
        kind: FaultKind::ProtectedFile,
        text: format!("The branch changes {path}, which verify.protect lists."),
    });

    let unfit = UnfitFiles {
        reader: &reader,
        base,
        max_bytes: context.settings.max_file_bytes,
        home: &context.repository.top,
        secrets: &context.secrets,
        is_allowed: &|path| allowed.covers(path),
    };
    let unfit = unfit
        .between(base, &reader.tree(head).unwrap_or_default())?
        .into_iter();
    let unfit = unfit.map(|(path, why)| Fault {
        kind: FaultKind::UnfitFile,
        text: format!("{path} {why}."),
    });

    let Change {
        product,
        unexamined,
        ..
    } = Change::read(context, base, head, &[]).await?;
    let not_code = product
        .iter()
        .filter(|file| is_settings_file(&file.path) || !file.is_code());
    Ok(Survey {
        has_code: product.iter().any(|file| file.is_code()),
        has_only_documents,
        doubts: unexamined
            .iter()
            .map(|(path, why)| Fault {
                kind: FaultKind::Unexamined,
                text: format!("{path} {why}, so nothing shows that its change is tested."),
            })
            .collect(),
        not_code: not_code.map(|file| file.path.clone()).collect(),
        faults: forbidden.chain(unfit).collect(),
    })
}
