import { Download, Table } from 'lucide-react';
import { useMemo, useRef, useState } from 'react';
import { type Artifact, readArtifact } from '../../src/protocol/artifact.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { download } from '../ui/download.ts';
import { Chart } from './Chart.tsx';
import { toCsv } from './csv.ts';
import { DataTable } from './DataTable.tsx';

const fileName = (title: string): string =>
  title
    .replace(/[^\p{L}\p{N}]+/gu, '-')
    .replace(/^-|-$/g, '')
    .slice(0, 80) || 'artifact';

function attempt(tool: string, input: string): Artifact | undefined {
  try {
    return readArtifact(tool, input);
  } catch {
    return undefined;
  }
}

export function Figure({ tool, input }: { tool: string; input: string }) {
  const artifact = useMemo(() => attempt(tool, input), [tool, input]);
  const [asTable, setAsTable] = useState(false);
  const picture = useRef<() => Promise<string>>(null);
  // It was readable when it was made, so it has been removed since.
  if (!artifact) return <p className="py-1.5 text-xs text-muted">The data of this {tool} is no longer kept.</p>;
  const { title, spec } = artifact;
  const formats = {
    ...(spec && { svg: () => picture.current?.(), json: () => JSON.stringify(spec, null, 2) }),
    csv: () => toCsv(artifact),
  };
  return (
    <figure aria-label={title} className="my-1.5 overflow-hidden rounded-lg border">
      <figcaption className="flex min-h-9 flex-wrap items-center justify-end py-1 pr-1.5 pl-3">
        <span className="min-w-0 flex-1 basis-32 py-0.5 font-medium wrap-anywhere">{title}</span>
        <span className="flex items-center">
          {spec && (
            <IconButton label="Show the data" aria-pressed={asTable} onClick={() => setAsTable(!asTable)}>
              <Table />
            </IconButton>
          )}
          {Object.entries(formats).map(([extension, content]) => (
            <Button
              key={extension}
              variant="ghost"
              size="sm"
              aria-label={`Download ${extension.toUpperCase()}`}
              onClick={async () => {
                const text = await content();
                if (text)
                  download(`${fileName(title)}.${extension}`, new Blob([text], { type: 'application/octet-stream' }));
              }}
            >
              <Download />
              {extension.toUpperCase()}
            </Button>
          ))}
        </span>
      </figcaption>
      {spec && <Chart title={title} spec={spec} picture={picture} />}
      {(!spec || asTable) && <DataTable table={artifact} label={title} />}
    </figure>
  );
}
