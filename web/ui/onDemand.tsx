import { type ComponentType, type ReactNode, useEffect, useState } from 'react';
import { NotLoaded } from './States.tsx';
import { createStore, useStore } from './store.ts';

/**
 * A component whose code is fetched when it is first shown. React's `lazy` holds a fallback for 300 ms however soon the
 * code comes, and a failed fetch there takes the whole page with it.
 */
export function onDemand<Props extends object>(load: () => Promise<ComponentType<Props>>): (props: Props) => ReactNode {
  const loaded = createStore<ComponentType<Props> | undefined>(undefined);
  // biome-ignore lint/correctness/noComponentHookFactories: like `lazy`, it is called once, at the top of a module
  return function OnDemand(props) {
    const Component = useStore(loaded);
    const [error, setError] = useState<unknown>();
    useEffect(() => {
      load().then((component) => loaded.setState(() => component), setError);
    }, []);
    if (Component) return <Component {...props} />;
    // A browser remembers a failed import until the page is loaded again.
    return (
      <NotLoaded title="This part of the page could not be loaded" error={error} onRetry={() => location.reload()} />
    );
  };
}
